// Debian's cpp-httplib is not built for TSan, which therefore sees the library fill its static tables
// (through memcpy) but not the guards that publish them. The project's own accesses are still checked.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming,cert-dcl37-c,cert-dcl51-cpp)
extern "C" const char* __tsan_default_suppressions() { return "called_from_lib:libcpp-httplib.so\n"; }
