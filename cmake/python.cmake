# PYTHONPATH=build/python gives the package with its libraries.
set(python_libraries accelscope_dump)

# An interpreter has no sanitizer's runtime, and a tarball has no interpreter.
if(SKBUILD OR NOT (ACCELSCOPE_SANITIZE OR ACCELSCOPE_PORTABLE_LIBRARIES))
  find_package(Python 3.10 COMPONENTS Interpreter Development.Module)
  execute_process(COMMAND ${Python_EXECUTABLE} -c "import pybind11; print(pybind11.get_include(), end='')"
                  OUTPUT_VARIABLE headers_in_python ERROR_QUIET)
  find_path(PYBIND11_HEADERS pybind11/pybind11.h HINTS ${headers_in_python})
endif()
if(Python_FOUND AND PYBIND11_HEADERS)
  file(GLOB MODULE_SOURCES CONFIGURE_DEPENDS src/python/*.cpp)
  if(SKBUILD) # It knows the target, where FindPython asks the interpreter that runs the build.
    set(Python_SOABI ${SKBUILD_SOABI})
  endif()
  Python_add_library(_core MODULE WITH_SOABI ${MODULE_SOURCES})
  compile_by_folder(_core)
  set_target_properties(_core PROPERTIES CXX_VISIBILITY_PRESET hidden)
  target_include_directories(_core SYSTEM PRIVATE ${PYBIND11_HEADERS})
  target_link_libraries(_core PRIVATE accelscope_core)
  set(copy_module COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:_core> python/accelscope)
  list(APPEND python_libraries _core)
  file(WRITE ${CMAKE_BINARY_DIR}/python-version "${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}")
endif()

file(GLOB_RECURSE PYTHON_SOURCES CONFIGURE_DEPENDS python/*.py python/*.pyi)
add_custom_command(
  OUTPUT python/accelscope/libaccelscope_dump.so
  COMMAND ${CMAKE_COMMAND} -E rm -rf python
  COMMAND ${CMAKE_COMMAND} -E copy_directory ${CMAKE_SOURCE_DIR}/python python
  COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:accelscope_dump> python/accelscope/libaccelscope_dump.so
  ${copy_module}
  COMMAND ${CMAKE_COMMAND} -E make_directory python/bin
  COMMAND ${CMAKE_COMMAND} -E create_symlink ../../accelscope python/bin/accelscope
  DEPENDS ${python_libraries} ${PYTHON_SOURCES})
add_custom_target(python-package ALL DEPENDS python/accelscope/libaccelscope_dump.so)
