#include "heap.hpp"

#include <algorithm>
#include <cstdlib>
#include <new>

namespace {
thread_local heap_watch* watch = nullptr;
} // namespace

heap_watch::heap_watch(std::size_t first_failing, std::size_t failures)
    : first_failing_call(first_failing), failing_calls(failures) {
    watch = this;
}
heap_watch::~heap_watch() { watch = nullptr; }

void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
    if (watch != nullptr) {
        const std::size_t call = watch->calls++;
        if (call >= watch->first_failing_call && call - watch->first_failing_call < watch->failing_calls)
            return nullptr;
        watch->bytes += bytes;
        watch->largest = std::max(watch->largest, bytes);
    }
    return std::malloc(bytes != 0 ? bytes : 1);
}
void* operator new(std::size_t bytes) {
    if (void* const block = operator new(bytes, std::nothrow)) return block;
    throw std::bad_alloc();
}
void* operator new[](std::size_t bytes) { return operator new(bytes); }
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t /*bytes*/) noexcept { std::free(block); }
void operator delete[](void* block) noexcept { std::free(block); }
void operator delete[](void* block, std::size_t /*bytes*/) noexcept { std::free(block); }
