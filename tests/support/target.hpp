// What the target that the tests run on can do.
#pragma once

#include <functional>
#include <string>

#ifdef __EMSCRIPTEN__
inline constexpr bool has_threads = false;
#else
inline constexpr bool has_threads = true;
#endif

#if defined(_WIN32) || defined(__EMSCRIPTEN__)
inline constexpr bool has_processes = false;
#else
#define GENREG_TEST_PROCESSES
inline constexpr bool has_processes = true;
#endif

struct child_outcome {
    bool aborted = false;
    std::string output;
};

/// Runs `body` in a child process that reads `input` from standard input, and gathers its standard error.
child_outcome run_in_child(const std::function<void()>& body, const std::string& input = "");
