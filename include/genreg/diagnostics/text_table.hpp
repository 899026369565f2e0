// One copy of each label, name and file that the records mention. Include <genreg/diagnostics.hpp>.
#ifndef GENREG_DIAGNOSTICS_TEXT_TABLE_HPP
#define GENREG_DIAGNOSTICS_TEXT_TABLE_HPP

#include "../generational_registry.hpp"

#include "pass_scope.hpp"

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace genreg::detail {

/// Diagnostics must not end a program that is out of memory. False if `work` threw.
template <class Work> bool try_to(Work work) noexcept {
#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
    try {
        work();
    } catch (...) {
        return false;
    }
#else
    work();
#endif
    return true;
}

enum class text_id : std::uint32_t { none, lost }; // the empty text, and one that there was no memory for

/// Records hold numbers, which cost nothing to copy, and so never point into a plugin that may be unloaded.
class text_table {
public:
    [[nodiscard]] const std::string& operator[](text_id id) const noexcept {
        return id > text_id::lost ? texts_[index_of(id)] : empty_;
    }

    text_id add(std::string_view text) noexcept {
        if (text.empty()) return text_id::none;
        text_id id = text_id::lost;
        detail::try_to([&] { id = find_or_copy(text); });
        return id;
    }
    GENREG_HOT text_id add_current_pass() noexcept {
        const std::uint64_t hash = current_pass::hash();
        if (hash == 0) return text_id::none;
        if (const shortcut& known = passes_[hash % shortcuts]; known.key == hash) [[likely]]
            return known.id;
        return detail::out_of_line<text_id>([this] {
            text_id id{};
            current_pass::with_label([&](std::string_view label) { id = add(label); });
            return remember(passes_[this_context.pass_hash % shortcuts], this_context.pass_hash, id);
        });
    }
    /// For a string literal. Its address is only a hint: a reloaded plugin may have other text there.
    GENREG_HOT text_id add_literal(const char* text) noexcept {
        if (text == nullptr || *text == '\0') return text_id::none;
        const auto address = reinterpret_cast<std::uintptr_t>(text);
        shortcut& known = literals_[address % (shortcuts - 1)];
        if (known.key == address && std::strcmp(texts_[index_of(known.id)].c_str(), text) == 0) [[likely]]
            return known.id;
        return detail::out_of_line<text_id>(
            [this, &known, address, text] { return remember(known, address, add(text)); });
    }

    /// Once enough has been added to pay for it, drops each text that `mark_all(mark)` does not mark.
    GENREG_HOT void tidy(std::size_t cost, auto mark_all) noexcept {
        if (by_hash_.size() > kept_ * 2 + cost + 256) [[unlikely]]
            detail::out_of_line([this, mark_all] { detail::try_to([&] { drop_unmarked(mark_all); }); });
    }

private:
    static constexpr std::size_t shortcuts = 32;
    struct shortcut {
        std::uint64_t key = 0;
        text_id id{};
    };
    static std::size_t index_of(text_id id) noexcept { return static_cast<std::size_t>(id) - 2; }
    static text_id remember(shortcut& place, std::uint64_t key, text_id id) noexcept {
        if (id > text_id::lost) place = {key, id};
        return id;
    }

    text_id find_or_copy(std::string_view text) {
        const std::uint64_t hash = hash_of_text(text);
        for (auto [each, last] = by_hash_.equal_range(hash); each != last; ++each)
            if (texts_[index_of(each->second)] == text) return each->second;
        if (unused_.empty()) {
            texts_.emplace_back();
            unused_.push_back(static_cast<text_id>(texts_.size() + 1));
        }
        const text_id id = unused_.back();
        texts_[index_of(id)] = text;
        by_hash_.emplace(hash, id);
        unused_.pop_back();
        return id;
    }
    void drop_unmarked(auto mark_all) {
        std::vector<bool> marked(texts_.size() + 2);
        unused_.reserve(texts_.size());
        mark_all([&](text_id id) { marked[static_cast<std::size_t>(id)] = true; });
        std::erase_if(by_hash_, [&](const auto& each) {
            if (marked[static_cast<std::size_t>(each.second)]) return false;
            std::string().swap(texts_[index_of(each.second)]);
            unused_.push_back(each.second);
            return true;
        });
        kept_ = by_hash_.size();
        for (std::size_t index = 0; index != shortcuts; ++index) passes_[index] = literals_[index] = {};
    }

    shortcut passes_[shortcuts], literals_[shortcuts];
    std::vector<std::string> texts_;
    std::vector<text_id> unused_;
    std::unordered_multimap<std::uint64_t, text_id> by_hash_;
    std::size_t kept_ = 0;
    std::string empty_;
};

} // namespace genreg::detail

#endif
