// Plays a program of bytes on a pool, a timeline, pins and a group, against a GPU with two queues. Which idle
// object a pool picks is its own affair, so the model here does not predict: it says what is allowed.
#pragma once

#include "../support/fake_gpu.hpp"
#include "../support/kinds.hpp"

#include <genreg/registry_group.hpp>
#include <genreg/transient_pool.hpp>

#include <map>
#include <memory>
#include <span>
#include <vector>

namespace model {

struct layer_tally {
    std::size_t recycled = 0, made = 0, aged = 0;
};

template <class Kind, class Layout> class layer_player {
    using registry = typename Kind::template registry<gpu_buffer, traits_with<Layout, fake_gpu::deleter>>;
    using pool = genreg::transient_pool<registry, int>;
    using handle = typename registry::frame_handle_type;

public:
    layer_player(std::uint8_t options, layer_tally& tally)
        : when_(options % 2 == 0 ? genreg::reuse::in_queue_order : genreg::reuse::after_fence),
          max_age_(std::size_t{options} / 2 % 4 * 2), tally_(tally), gpu_(options / 8U % 3U, 3) {
        pool_ = std::make_unique<pool>(buffers_, when_, max_age_);
        next_frame();
    }

    /// The first rule that was broken, or null.
    const char* play(std::span<const std::uint8_t> bytes) {
        for (std::size_t index = 0; index + 1 < bytes.size() && fault_ == nullptr; index += 2) {
            run(bytes[index] % 32U, bytes[index + 1]);
            expect(gpu_.faults() == 0, "the GPU saw an object destroyed or handed out too early");
            check_counts();
        }
        gpu_.submit(buffers_.frame());
        gpu_.wait_idle();
        group_.clear();
        group_.collect_all();
        expect(gpu_.alive() == 0 && gpu_.faults() == 0 && buffers_.stats().occupied == buffers_.stats().retired,
               "shutdown left something");
        return fault_;
    }

private:
    struct target {
        int description = 0;
        handle latest;
        std::uint64_t last_frame = 0, last_turn = 0, pinned_until = 0;
        bool released_to_pool = false, was_pinned = false;
    };

    void run(unsigned what, std::uint8_t argument) {
        const handle recent =
            handles_.empty() ? handle{}
                             : handles_[handles_.size() - 1 - argument % std::min<std::size_t>(handles_.size(), 6)];
        if (what < 12) create(argument % 3);
        else if (what < 18) release_to_pool(recent);
        else if (what < 19) buffers_.release(recent);
        else if (what < 20) buffers_.defer_release(recent), buffers_.drain();
        else if (what < 22) upload(recent);
        else if (what < 24) finish_a_transfer();
        else if (what < 29) next_frame();
        else if (what < 30) group_.collect(gpu_.completed());
        else if (what < 31) buffers_.shrink_to_fit();
        else if (argument < 64) start_again(argument % 4U);
    }

    [[nodiscard]] bool is_pinned(const target& each) const {
        return each.pinned_until > gpu_.completed(fake_gpu::transfer);
    }
    /// Whether the pool has no excuse for making another.
    [[nodiscard]] bool must_serve(const target& each) const {
        if (is_pinned(each) || each.latest.generation() == Layout::max_generation) return false;
        if (when_ == genreg::reuse::in_queue_order) return each.released_to_pool || each.last_frame != buffers_.frame();
        return !each.was_pinned && each.last_frame <= buffers_.completed_frame();
    }

    void create(int description) {
        if (std::exchange(last_used_in_, buffers_.frame()) != buffers_.frame()) ++turn_;
        tally_.aged +=
            std::erase_if(targets_, [&](const auto& each) { return turn_ - each.second.last_turn > max_age_ + 1; });
        bool made = false;
        const handle given = pool_->create(description, [&](int /*description*/) { return made = true, gpu_.make(); });
        const gpu_buffer buffer = *buffers_.resolve(given);
        ++(made ? tally_.made : tally_.recycled);
        if (made) {
            for (const auto& [id, each] : targets_)
                expect(each.description != description || !must_serve(each), "an object was made beside an idle one");
        } else if (const auto known = targets_.find(buffer.id);
                   expect(known != targets_.end(), "an object outstayed its age, or a clear")) {
            const target& old = known->second;
            expect(old.description == description && !is_pinned(old),
                   "the object is pinned, or of another description");
            expect(given.slot() == old.latest.slot() && given.generation() == old.latest.generation() + 1,
                   "it has another slot");
            expect(!buffers_.resolve(old.latest), "its last handle still resolves");
            expect(when_ == genreg::reuse::in_queue_order || old.last_frame <= buffers_.completed_frame(),
                   "it is before its fence");
        }
        gpu_.hand_out(buffer, when_ == genreg::reuse::in_queue_order ? fake_gpu::graphics : fake_gpu::cpu);
        gpu_.use(buffer, buffers_.frame());
        targets_[buffer.id] = {description, given, buffers_.frame(), turn_};
        handles_.push_back(given);
    }
    [[nodiscard]] target* target_of(handle named) {
        const auto found = buffers_.resolve(named);
        const auto known = found ? targets_.find(found->id) : targets_.end();
        return known != targets_.end() ? &known->second : nullptr;
    }
    void release_to_pool(handle named) {
        if (target* const own = target_of(named)) own->released_to_pool = true;
        const genreg::resolve_status before = buffers_.status(named);
        expect(pool_->release(named).status() == before, "release gave another status than resolve");
    }
    void upload(handle named) {
        auto pin = buffers_.pin(named);
        if (!pin) return;
        const std::uint64_t value = gpu_.submitted(fake_gpu::transfer) + 1;
        gpu_.use(*pin, value, fake_gpu::transfer);
        if (target* const own = target_of(named)) own->pinned_until = value, own->was_pinned = true;
        uploads_.keep(std::move(pin), value);
        finish_a_transfer();
    }
    void finish_a_transfer() {
        const std::uint64_t before = gpu_.completed(fake_gpu::transfer);
        gpu_.submit(gpu_.submitted(fake_gpu::transfer) + 1, fake_gpu::transfer);
        for (auto& [id, each] : targets_) {
            if (each.pinned_until <= before || is_pinned(each)) continue;
            gpu_.use({id}, buffers_.frame()); // the loader records a barrier, just before it lets go
            if (when_ == genreg::reuse::after_fence) each.last_frame = buffers_.frame();
        }
        uploads_.collect(gpu_.completed(fake_gpu::transfer));
    }
    void next_frame() {
        gpu_.submit(buffers_.frame());
        group_.begin_frame(buffers_.frame() + 1);
        if (buffers_.frame() % 3 != 0) group_.collect(gpu_.completed());
    }
    void start_again(unsigned how) {
        targets_.clear();
        if (how == 0) pool_->clear();
        if (how == 1) pool_ = std::make_unique<pool>(buffers_, when_, max_age_);
        if (how == 2) group_.clear();
        if (how != 3) return;
        gpu_.lose_device();
        group_.begin_epoch();
        expect(gpu_.alive() == 0, "an object of the lost device is left");
        next_frame();
    }

    void check_counts() {
        std::size_t live = 0;
        for (auto each = handles_.rbegin(); each != handles_.rend() && each->frame() == buffers_.frame(); ++each)
            live += buffers_.resolve(*each) ? 1U : 0U;
        std::size_t idle = pool_->size();
        for (const auto& [id, each] : targets_) idle -= buffers_.resolve(each.latest) ? 1U : 0U;
        expect(buffers_.size() == live, "size is not the number of live handles");
        expect(live + idle + buffers_.stats().waiting == gpu_.alive(), "an object is not live, idle or waiting");
    }
    bool expect(bool holds, const char* rule) {
        if (!holds && fault_ == nullptr) fault_ = rule;
        return holds;
    }

    genreg::reuse when_;
    std::size_t max_age_;
    layer_tally& tally_;
    fake_gpu gpu_;
    registry buffers_{{.deleter = {&gpu_}}};
    genreg::timeline uploads_;
    genreg::registry_group group_{buffers_, uploads_};
    std::unique_ptr<pool> pool_;
    std::map<std::uint64_t, target> targets_; // by buffer: what the pool may still have
    std::vector<handle> handles_;
    std::uint64_t turn_ = 0, last_used_in_ = 0;
    const char* fault_ = nullptr;
};

/// The first two bytes pick the registry and the pool's options.
inline const char* fault_in_any_layer(std::span<const std::uint8_t> bytes, layer_tally* into = nullptr) {
    if (bytes.size() < 2) return nullptr;
    layer_tally ignored;
    layer_tally& tally = into != nullptr ? *into : ignored;
    if (bytes[0] % 2 == 0)
        return layer_player<fenced, genreg::handle_layout<16, 3, 4>>(bytes[1], tally).play(bytes.subspan(2));
    return layer_player<concurrent, genreg::default_layout>(bytes[1], tally).play(bytes.subspan(2));
}

} // namespace model
