#pragma once

#include <dlfcn.h>

#include <string>

#include "vendor/cupti_api.h"
#include "vendor/library.h"

namespace accelscope::cupti {

struct Api {
  struct Library {
    void* handle = nullptr;
    std::string why_not;

    template <class Function>
    Function* find_if_present(const char* name) const {
      return handle == nullptr ? nullptr : reinterpret_cast<Function*>(dlsym(handle, name));
    }
  };

  Library library;
  ACCELSCOPE_CUPTI_FUNCTIONS(ACCELSCOPE_BIND)
  ACCELSCOPE_BIND(InitializeInjectionNvtx2, void*)  // in no header

  std::string describe(int status) const;
};

// The process's one libcupti, which is chosen at the first call.
const Api& api();

}  // namespace accelscope::cupti
