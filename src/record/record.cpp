#include "record/record.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "base/byte_reader.h"
#include "base/decimal.h"
#include "base/log.h"
#include "base/text.h"
#include "record/sampling.h"

namespace accelscope::record {
namespace {

constexpr Duration kLongestWaitForSampling = 5s;

// As a shell does, if it fails.
int exit_code_for(int exec_error) { return exec_error == ENOENT ? 127 : 126; }

// Returns errno.
int execute(const std::vector<std::string>& command) {
  std::vector<char*> words;
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  execvp(words[0], words.data());
  return errno;
}

Outcome failed_start(const Options& options, int error) {
  log::error("{}: cannot be run: {}. Check its name, PATH and its permissions.", options.command[0],
             lower(std::generic_category().message(error)));
  return {.wait_status = W_EXITCODE(exit_code_for(error), 0)};
}

// Otherwise a file would get the number of a closed stream, and our warnings with it.
void fill_closed_streams() {
  for (int stream = 0; stream <= STDERR_FILENO; ++stream) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDWR | O_CLOEXEC);
  }
}

// The other end of a pipe then learns when the command closes it.
void let_go_of_stdin_and_stdout() {
  const FileDescriptor nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO}) dup2(nothing.get(), stream);
}

class Supervisor {
 public:
  Supervisor(const Options& options, const NewFolder& folder) : options_(options), folder_(folder) {
    sigfillset(&all_signals_);
    // The terminal stops the whole group with these, and then this process must stop too.
    for (const int number : {SIGTTIN, SIGTTOU}) sigdelset(&all_signals_, number);
    sigprocmask(SIG_BLOCK, &all_signals_, &blocked_before_);
    on_child_before_ = std::signal(SIGCHLD, SIG_DFL);
  }

  Outcome run() {
    if (options_.command.empty()) {
      start_sampling();
      options_.on_start();
      wait_for_interruption();
      return {.is_whole = stop_sampling()};
    }
    fork_command();
    gate_->send(start_sampling());
    if (const auto error = parse_integer(gate_->receive(24h).value_or(""))) {
      stop_sampling();
      folder_.remove();
      return failed_start(options_, static_cast<int>(*error));
    }
    wait_for_command();
    // Until it is reaped, its last times can be read.
    Outcome outcome{.is_whole = stop_sampling()};
    waitpid(command_, &outcome.wait_status, 0);
    return outcome;
  }

 private:
  // It waits at a gate until the sampling has begun, and gets its variables there.
  void fork_command() {
    auto [ours, theirs] = Channel::make_pair();
    command_ = fork();
    if (command_ < 0) throw Error("cannot start the command: " + last_system_error() + ". Check ulimit -u.");
    if (command_ > 0) {
      gate_.emplace(std::move(ours));
      return;
    }
    ours.close();
    std::string variables = theirs.receive(24h).value_or("");
    if (variables.empty()) _exit(1);
    for (char* next = variables.data(); *next != 0; next += std::strlen(next) + 1) putenv(next);
    std::signal(SIGCHLD, on_child_before_);
    sigprocmask(SIG_SETMASK, &blocked_before_, nullptr);
    theirs.send(std::to_string(execute(options_.command)));
    _exit(1);
  }

  // Returns the variables for the command.
  std::string start_sampling() {
    const std::string none(1, '\0');
    let_go_of_stdin_and_stdout();
    auto [ours, theirs] = Channel::make_pair();
    sampling_ = fork();
    if (sampling_ == 0) {
      ours.close();
      gate_.reset();
      run_sampling(options_, folder_, command_, theirs);
    }
    if (sampling_ < 0) log::warning("nothing is recorded: {}. Check ulimit -u.", last_system_error());
    close(folder_.machine_file());
    theirs.close();
    const std::string variables =
        line_.emplace(std::move(ours)).receive(kLongestWaitForSampling).value_or("");
    return variables.empty() ? none : variables;
  }

  void wait_for_interruption() {
    const bool is_under_nohup = std::signal(SIGHUP, SIG_DFL) == SIG_IGN;
    while (sampling_ > 0) {
      const int number = sigwaitinfo(&all_signals_, nullptr);
      if (number == SIGCHLD) reap_others();
      if (number == SIGTSTP) suspend();
      if (number == SIGINT || number == SIGTERM || number == SIGQUIT || (number == SIGHUP && !is_under_nohup))
        return;
    }
  }

  void wait_for_command() {
    while (!reap_others()) {
      siginfo_t signal{};
      if (sigwaitinfo(&all_signals_, &signal) < 0 || signal.si_signo == SIGCHLD) continue;
      if (signal.si_code == SI_USER && signal.si_pid == getpid()) continue;  // from a write of our own
      if (!has_reached_command(signal)) kill(command_, signal.si_signo);
      if (signal.si_signo == SIGTSTP) suspend();
    }
  }

  // Whether the command has ended. In a container, orphans come to this process too.
  bool reap_others() {
    while (true) {
      siginfo_t child{};
      if (waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) != 0 || child.si_pid == 0) return false;
      if (child.si_pid == command_) return true;
      waitpid(child.si_pid, &(child.si_pid == sampling_ ? sampling_status_ : ignored_status_), 0);
      if (child.si_pid != sampling_) continue;
      sampling_ = -1;
      if (WIFSIGNALED(sampling_status_)) tell_of_crash();
    }
  }

  void tell_of_crash() const {
    log::warning(
        "the counters end here: their process was ended by signal {} ({}). What came before is kept.",
        WTERMSIG(sampling_status_), lower(strsignal(WTERMSIG(sampling_status_))));
  }

  // A second Ctrl-C makes many programs skip their checkpoint, so none is passed on that has arrived by
  // itself.
  bool has_reached_command(const siginfo_t& signal) {
    const SignalQuestion question{++questions_, signal.si_signo, signal.si_pid};
    const bool is_in_our_group = getpgid(command_) == getpgrp();
    line_->send(question.bytes());
    while (const auto reply = line_->receive(200ms)) {
      if (reply->empty()) break;
      if (reply->size() != sizeof question) continue;
      const auto answer = ByteReader(*reply).read<SignalQuestion>();
      if (answer.serial == question.serial) return answer.has_had_it != 0 && is_in_our_group;
    }
    const bool is_from_keyboard =
        signal.si_code == SI_KERNEL && signal.si_signo != SIGHUP && signal.si_signo != SIGALRM;
    return is_from_keyboard && is_in_our_group;
  }

  static void suspend() {
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    raise(SIGTSTP);
    sigprocmask(SIG_UNBLOCK, &stop, nullptr);
    sigprocmask(SIG_BLOCK, &stop, nullptr);
  }

  // Whether its file is whole.
  bool stop_sampling() {
    line_->stop_sending();
    while (sampling_ > 0) {
      const auto message = line_->receive(kLongestWaitForSampling);
      if (!message) {
        log::warning("the counters have no end: their process hangs. What came before is kept.");
        kill(sampling_, SIGKILL);
        return false;
      }
      if (!message->empty()) continue;
      waitpid(std::exchange(sampling_, -1), &sampling_status_, 0);
      if (WIFSIGNALED(sampling_status_)) tell_of_crash();
    }
    return sampling_status_ == 0;
  }

  const Options& options_;
  const NewFolder& folder_;
  sigset_t all_signals_{};
  sigset_t blocked_before_{};
  sighandler_t on_child_before_ = nullptr;
  pid_t command_ = 0;
  pid_t sampling_ = -1;
  int sampling_status_ = W_EXITCODE(1, 0);
  int ignored_status_ = 0;
  int questions_ = 0;
  std::optional<Channel> gate_;
  std::optional<Channel> line_;
};

}  // namespace

Outcome record(const Options& options) {
  fill_closed_streams();
  try {
    const NewFolder folder(options.folder);
    return Supervisor(options, folder).run();
  } catch (const DiskFull& error) {
    if (options.command.empty()) throw;
    log::warning("{} The command runs without being recorded.", error.what());
    return failed_start(options, execute(options.command));
  }
}

}  // namespace accelscope::record
