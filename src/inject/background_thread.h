#pragma once

#include <csignal>
#include <thread>

namespace accelscope {

// A thread that takes none of the program's signals. A limit on file size or a closed pipe only fails its
// write.
template <class Work>
std::thread background_thread(Work work) {
  struct AllBlocked {
    AllBlocked() {
      sigset_t all;
      sigfillset(&all);
      pthread_sigmask(SIG_SETMASK, &all, &before);
    }
    ~AllBlocked() { pthread_sigmask(SIG_SETMASK, &before, nullptr); }

    sigset_t before{};
  } const blocked;
  return std::thread(std::move(work));
}

}  // namespace accelscope
