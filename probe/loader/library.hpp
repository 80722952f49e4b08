#pragma once

#include <dlfcn.h>

#include <stdexcept>

namespace fabric_diag {

struct LoadError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Never unloaded: MPI and PMIx leave threads and exit handlers behind.
class Library {
 public:
  // Global, because the components that these libraries load take symbols from them.
  explicit Library(const char* path) : handle_(::dlopen(path, RTLD_NOW | RTLD_GLOBAL)) {
    if (handle_ == nullptr) throw LoadError(::dlerror());
  }

  template <class Function>
  Function* function(const char* name) const {
    void* address = ::dlsym(handle_, name);
    if (address == nullptr) throw LoadError(::dlerror());
    return reinterpret_cast<Function*>(address);
  }

  void* handle() const { return handle_; }

 private:
  void* handle_;
};

}  // namespace fabric_diag
