// A GPU whose queues each lag behind the CPU. It notices an object that is destroyed twice, or that is
// destroyed or handed out again while a queue may still use it.
#pragma once

#include <genreg/generational_registry.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>

struct gpu_buffer {
    std::uint64_t id;
};

inline gpu_buffer buffer_of(gpu_buffer itself) { return itself; }
gpu_buffer buffer_of(const auto& owner) { return owner.buffer; }

class fake_gpu {
public:
    enum queue : std::uint8_t { graphics, transfer, compute, cpu }; // the CPU is in order with none of them
    struct deleter {
        fake_gpu* gpu = nullptr;
        void operator()(gpu_buffer& dying) const { gpu->destroy(dying); }
    };

    explicit fake_gpu(std::uint64_t lag, std::uint64_t transfer_lag = 0, std::uint64_t compute_lag = 0)
        : queues_{{{lag}, {transfer_lag}, {compute_lag}}} {}

    gpu_buffer make() { return {last_use_.emplace(++made_, uses{}).first->first}; }
    /// Records a command that reads the object in the registry's current frame.
    template <class T, class Traits> void use(const genreg::generational_registry<T, Traits>& registry, auto handle) {
        if (const auto found = registry.resolve(handle))
            use(buffer_of(*found), std::max<std::uint64_t>(registry.frame(), 1));
    }
    void use(gpu_buffer used, std::uint64_t value, queue on = graphics) {
        const auto found = last_use_.find(used.id);
        if (found == last_use_.end() || used.id <= last_of_lost_device_) ++faults_;
        else found->second[on] = std::max(found->second[on], value);
    }
    /// The object starts a new life, in which `writer` overwrites it. Only that queue's earlier work is in order.
    void hand_out(gpu_buffer reused, queue writer) {
        faults_ += reused.id <= last_of_lost_device_ || is_busy(reused, writer);
    }

    void submit(std::uint64_t value, queue on = graphics) {
        queues_[on].submitted = value;
        queues_[on].completed = std::max(queues_[on].completed, value - std::min(value, queues_[on].lag));
    }
    void wait_idle() {
        for (progress& each : queues_) each.completed = each.submitted;
    }
    /// Work in flight will never finish, nor read anything again. The next device starts at 0.
    void lose_device() {
        for (auto& [id, values] : last_use_) values = {};
        for (progress& each : queues_) each = {each.lag};
        last_of_lost_device_ = made_;
    }

    [[nodiscard]] std::uint64_t submitted(queue on = graphics) const { return queues_[on].submitted; }
    [[nodiscard]] std::uint64_t completed(queue on = graphics) const { return queues_[on].completed; }
    [[nodiscard]] std::uint64_t made() const { return made_; }
    [[nodiscard]] std::size_t alive() const { return last_use_.size(); }
    [[nodiscard]] bool is_alive(gpu_buffer which) const { return last_use_.count(which.id) != 0; }
    [[nodiscard]] int faults() const { return faults_; }

private:
    using uses = std::array<std::uint64_t, 3>;
    struct progress {
        std::uint64_t lag = 0, submitted = 0, completed = 0;
    };

    [[nodiscard]] bool is_busy(gpu_buffer which, queue ignored) const {
        const auto found = last_use_.find(which.id);
        if (found == last_use_.end()) return true;
        for (const queue each : {graphics, transfer, compute})
            if (each != ignored && found->second[each] > queues_[each].completed) return true;
        return false;
    }
    void destroy(gpu_buffer dying) {
        faults_ += is_busy(dying, cpu);
        last_use_.erase(dying.id);
    }

    std::map<std::uint64_t, uses> last_use_;
    std::array<progress, 3> queues_;
    std::uint64_t made_ = 0, last_of_lost_device_ = 0;
    int faults_ = 0;
};
