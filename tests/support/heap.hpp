// The global heap, which this program replaces so that tests can count it and make it fail.
#pragma once

#include <cstddef>
#include <cstdint>

/// For the calling thread, since the watch began.
class heap_watch {
public:
    /// The `first_failing` allocation from now throws, and so do `failures - 1` after it.
    explicit heap_watch(std::size_t first_failing = SIZE_MAX, std::size_t failures = 1);
    heap_watch(const heap_watch&) = delete;
    heap_watch& operator=(const heap_watch&) = delete;
    ~heap_watch();

    std::size_t calls = 0, bytes = 0, largest = 0;
    std::size_t first_failing_call, failing_calls;
};
