// Nodes that never move, found by their `key`. std::unordered_map took twice as long for a frame of reordered passes.
#ifndef GENREG_DETAIL_KEYED_SET_HPP
#define GENREG_DETAIL_KEYED_SET_HPP

#include "../generational_registry.hpp"

#include "hints.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace genreg::detail {

template <class Node, class Hash> class keyed_set {
    using key_type = decltype(Node::key);

public:
    [[nodiscard]] GENREG_HOT Node* find(const key_type& key) const {
        if (index_.empty()) return nullptr;
        const std::uint64_t hash = hash_of(key);
        for (std::size_t place = first_place(hash);; place = (place + 1) & (index_.size() - 1)) {
            const entry& each = index_[place];
            if (each.node == nullptr || (each.hash == hash && each.node->key == key)) return each.node;
        }
    }
    /// If this throws, the set is as it was.
    Node& provide(const key_type& key) {
        if (Node* const found = find(key)) return *found;
        if (nodes_.size() * 4 >= index_.size()) {
            index_ = std::vector<entry>(larger(index_.size() * 2, 16));
            reindex();
        }
        const std::uint64_t hash = hash_of(key);
        enter(nodes_.emplace_back(owned{hash, std::unique_ptr<Node>(new Node{key})}));
        return *nodes_.back().node;
    }
    /// Asks once of each node, and returns how many went.
    std::size_t erase_if(auto unwanted) noexcept {
        const std::size_t erased = std::erase_if(nodes_, [&](const owned& each) { return unwanted(*each.node); });
        if (erased != 0) reindex();
        return erased;
    }

private:
    struct owned {
        std::uint64_t hash;
        std::unique_ptr<Node> node;
    };
    struct entry {
        std::uint64_t hash = 0;
        Node* node = nullptr;
    };
    /// The product's high bits depend on every bit of a weak hash, such as an integer's own value.
    [[nodiscard]] GENREG_HOT std::uint64_t hash_of(const key_type& key) const {
        return hash_(key) * 0x9e3779b97f4a7c15;
    }
    [[nodiscard]] std::size_t first_place(std::uint64_t hash) const noexcept {
        return static_cast<std::size_t>((hash >> 32) * index_.size() >> 32);
    }
    void enter(const owned& added) noexcept {
        std::size_t place = first_place(added.hash);
        while (index_[place].node != nullptr) place = (place + 1) & (index_.size() - 1);
        index_[place] = {added.hash, added.node.get()};
    }
    void reindex() noexcept {
        std::fill(index_.begin(), index_.end(), entry{});
        for (const owned& each : nodes_) enter(each);
    }

    std::vector<entry> index_; // open addressing, at most a quarter full
    std::vector<owned> nodes_;
    mutable Hash hash_;
};

} // namespace genreg::detail

#endif
