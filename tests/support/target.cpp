#include "target.hpp"

#include <stdexcept>

#ifdef GENREG_TEST_PROCESSES

#include <array>
#include <csignal>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

child_outcome run_in_child(const std::function<void()>& body, const std::string& input) {
    std::array<int, 2> down{}, up{};
    if (pipe(down.data()) != 0 || pipe(up.data()) != 0 || write(down[1], input.data(), input.size()) < 0)
        throw std::runtime_error("cannot set up the pipes");
    close(down[1]);
    const pid_t child = fork();
    if (child == 0) {
        const rlimit no_core_file{0, 0};
        setrlimit(RLIMIT_CORE, &no_core_file);
        std::signal(SIGABRT, SIG_DFL); // Catch2 would report it as the child's own failure
        dup2(down[0], STDIN_FILENO);
        dup2(up[1], STDERR_FILENO);
        body();
        _exit(0);
    }
    close(down[0]);
    close(up[1]);

    child_outcome outcome;
    for (char each = 0; read(up[0], &each, 1) == 1;) outcome.output += each;
    close(up[0]);
    int status = 0;
    waitpid(child, &status, 0);
    outcome.aborted = WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT;
    return outcome;
}

#else

child_outcome run_in_child(const std::function<void()>& /*body*/, const std::string& /*input*/) {
    throw std::logic_error("this target has no child processes");
}

#endif
