# What goes into the wheel. Its scripts and data land in the environment's bin and lib.
if(NOT TARGET _core)
  message(FATAL_ERROR "Python's or pybind11's headers are missing. Run: scripts/install-packages build")
endif()

if(NOT ACCELSCOPE_PORTABLE_LIBRARIES)
  set(with_libraries RUNTIME_DEPENDENCY_SET needed)
endif()
install(TARGETS accelscope ${with_libraries} RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT wheel)
install(TARGETS _core ${with_libraries} LIBRARY DESTINATION accelscope COMPONENT wheel)
# Beside the program, since pip install --target drops a wheel's lib.
install(TARGETS accelscope_cupti LIBRARY DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT wheel)
install(PROGRAMS $<TARGET_FILE:accelscope_dump> DESTINATION accelscope RENAME libaccelscope_dump.so COMPONENT wheel)
install(FILES python/accelscope.pth DESTINATION . COMPONENT wheel)
install(DIRECTORY ${LICENSES} DESTINATION ${SKBUILD_METADATA_DIR} COMPONENT wheel PATTERN googletest EXCLUDE)

if(ACCELSCOPE_PORTABLE_LIBRARIES)
  return()
endif()

# Built on the system's libraries, it takes along all but the C and C++ ones. Unlike a RUNPATH, an RPATH also finds
# what those need.
install(RUNTIME_DEPENDENCY_SET needed PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.so"
        LIBRARY DESTINATION ${SKBUILD_DATA_DIR}/lib/accelscope COMPONENT wheel)
set_target_properties(accelscope PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/accelscope")
set_target_properties(_core PROPERTIES INSTALL_RPATH "$ORIGIN/../../../../lib/accelscope")
foreach(target accelscope _core)
  target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
endforeach()
