// A value for each slot, in pages that come as they are needed and never move.
#ifndef GENREG_DETAIL_BY_SLOT_HPP
#define GENREG_DETAIL_BY_SLOT_HPP

#include "../generational_registry.hpp"

#include <bit>
#include <cstddef>
#include <memory>
#include <vector>

namespace genreg::detail {

template <class Entry> class by_slot {
public:
    /// Null if the slot's page has not come.
    [[nodiscard]] Entry* find(std::size_t slot) const noexcept {
        const std::size_t page = slot / page_size;
        return page < pages_.size() && pages_[page] != nullptr ? &pages_[page][slot % page_size] : nullptr;
    }
    Entry& provide(std::size_t slot) {
        if (Entry* const found = find(slot)) [[likely]]
            return *found;
        if (slot / page_size >= pages_.size()) pages_.resize(slot / page_size + 1);
        pages_[slot / page_size] = std::make_unique<Entry[]>(page_size);
        return *find(slot);
    }

    /// The first slot from `slot` on whose entry is `wanted`; SIZE_MAX if there is none.
    [[nodiscard]] std::size_t search(std::size_t slot, auto wanted) const {
        for (; slot / page_size < pages_.size(); ++slot) {
            if (const Entry* const found = find(slot); found == nullptr) slot |= page_size - 1;
            else if (wanted(*found)) return slot;
        }
        return SIZE_MAX;
    }
    /// `visit(slot, entry)` may add pages.
    void for_each(auto wanted, auto visit) {
        for (std::size_t slot = search(0, wanted); slot != SIZE_MAX; slot = search(slot + 1, wanted))
            visit(slot, *find(slot));
    }

private:
    static constexpr std::size_t page_size = std::bit_floor(larger(8192 / sizeof(Entry), 1));
    std::vector<std::unique_ptr<Entry[]>> pages_;
};

} // namespace genreg::detail

#endif
