// A GPU timeline that lags behind the CPU, and that notices an object destroyed too early or twice.
#pragma once

#include <genreg/generational_registry.hpp>

#include <algorithm>
#include <cstdint>
#include <map>

struct gpu_buffer {
    std::uint64_t id;
};

class fake_gpu {
public:
    struct deleter {
        fake_gpu* gpu = nullptr;
        void operator()(gpu_buffer& dying) const { gpu->destroy(dying); }
    };

    explicit fake_gpu(std::uint64_t lag) : lag_(lag) {}

    gpu_buffer make() { return {last_use_.emplace(++made_, 0).first->first}; }
    /// Records a command that reads the object in the registry's current frame.
    template <class T, class Traits> void use(const genreg::generational_registry<T, Traits>& registry, auto handle) {
        if (const auto found = registry.resolve(handle)) use(*found, std::max<std::uint64_t>(registry.frame(), 1));
    }
    void use(gpu_buffer used, std::uint64_t frame) { last_use_.at(used.id) = frame; }
    void submit(std::uint64_t frame) {
        submitted_ = frame;
        completed_ = std::max(completed_, frame - std::min(frame, lag_));
    }
    void wait_idle() { completed_ = submitted_; }
    /// Work in flight will never finish, nor read anything again. The next device starts at 0.
    void lose_device() {
        for (auto& [id, frame] : last_use_) frame = 0;
        submitted_ = completed_ = 0;
    }

    [[nodiscard]] std::uint64_t completed() const { return completed_; }
    [[nodiscard]] std::size_t alive() const { return last_use_.size(); }
    [[nodiscard]] int faults() const { return faults_; }

private:
    void destroy(gpu_buffer dying) {
        const auto found = last_use_.find(dying.id);
        if (found == last_use_.end() || found->second > completed_) ++faults_;
        last_use_.erase(dying.id);
    }

    std::map<std::uint64_t, std::uint64_t> last_use_;
    std::uint64_t lag_, made_ = 0, submitted_ = 0, completed_ = 0;
    int faults_ = 0;
};
