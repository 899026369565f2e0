// A small render graph: the second layer of checks. The registry knows whether a handle still names its
// texture; the graph knows whether anything has written that texture, and which barriers that takes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

class render_graph {
public:
    enum class resource : std::uint32_t {};
    enum class queue : std::uint8_t { graphics, compute, transfer };
    enum class hazard : std::uint8_t { read_after_write, write_after_read, write_after_write, queue_change };

    /// A write replaces the whole resource. A pass that adds to one both reads and writes it.
    struct pass {
        std::string name;
        std::vector<resource> reads{}, writes{};
        std::function<void()> record{};
        queue runs_on = queue::graphics;
    };
    struct barrier {
        resource on;
        hazard kind;
        queue from, to;
        bool operator==(const barrier&) const = default;
    };
    struct step {
        pass what;
        std::vector<barrier> before;
        std::vector<resource> first_uses{}, last_uses{}; // transients that it brings to life, and that it ends
    };

    /// A resource that starts with no contents.
    resource add_transient(std::string name) { return add(std::move(name), false); }
    /// A resource that earlier work on the graphics queue has written.
    resource add_imported(std::string name) { return add(std::move(name), true); }
    void add_output(resource wanted) { outputs_.push_back(wanted); }
    void add_pass(pass next) { passes_.push_back(std::move(next)); }

    /// The passes that reach an output, in the order given. Throws std::logic_error if a pass reads, or an
    /// output names, what no earlier pass wrote and nothing imported.
    [[nodiscard]] std::vector<step> compile() const {
        check_reads();
        std::vector<step> steps = cull();
        std::vector<usage> usages = initial_usages();
        for (step& each : steps) add_barriers(each, usages);
        add_lifetimes(steps);
        return steps;
    }

private:
    struct description {
        std::string name;
        bool imported;
    };
    struct usage {
        bool written = false, read_since = false;
        queue owner = queue::graphics;
    };

    static std::size_t index(resource which) { return static_cast<std::size_t>(which); }
    static bool has(const std::vector<resource>& all, resource one) {
        return std::find(all.begin(), all.end(), one) != all.end();
    }

    resource add(std::string name, bool imported) {
        resources_.push_back({std::move(name), imported});
        return static_cast<resource>(resources_.size() - 1);
    }
    [[nodiscard]] std::vector<usage> initial_usages() const {
        std::vector<usage> usages(resources_.size());
        for (std::size_t each = 0; each != usages.size(); ++each) usages[each].written = resources_[each].imported;
        return usages;
    }

    void check_reads() const {
        std::vector<usage> usages = initial_usages();
        const auto require_written = [&](const std::string& reader, const std::vector<resource>& reads) {
            for (const resource read : reads)
                if (!usages.at(index(read)).written)
                    throw std::logic_error(reader + " reads \"" + resources_[index(read)].name +
                                           "\", which no earlier pass wrote and nothing imported");
        };
        for (const pass& each : passes_) {
            require_written("pass \"" + each.name + '"', each.reads);
            for (const resource written : each.writes) usages.at(index(written)).written = true;
        }
        require_written("the frame's output", outputs_);
    }

    /// Walks back from the outputs, keeping the passes whose writes are still needed at that point.
    [[nodiscard]] std::vector<step> cull() const {
        std::vector<resource> needed = outputs_;
        std::vector<step> steps;
        for (auto each = passes_.rbegin(); each != passes_.rend(); ++each) {
            if (std::erase_if(needed, [&](resource one) { return has(each->writes, one); }) == 0) continue;
            needed.insert(needed.end(), each->reads.begin(), each->reads.end());
            steps.push_back({*each, {}});
        }
        std::reverse(steps.begin(), steps.end());
        return steps;
    }

    static void add_barriers(step& next, std::vector<usage>& usages) {
        for (std::size_t each = 0; each != usages.size(); ++each) {
            const auto which = static_cast<resource>(each);
            const bool reads = has(next.what.reads, which), writes = has(next.what.writes, which);
            if (!reads && !writes) continue;

            usage& last = usages[each];
            const auto add = [&](hazard kind) { next.before.push_back({which, kind, last.owner, next.what.runs_on}); };
            if (last.written && last.owner != next.what.runs_on) add(hazard::queue_change);
            if (reads && !last.read_since) add(hazard::read_after_write); // later readers share the first one's
            if (writes && last.written) add(last.read_since ? hazard::write_after_read : hazard::write_after_write);
            last = {true, !writes, next.what.runs_on};
        }
    }

    /// An output lives on after the last pass.
    void add_lifetimes(std::vector<step>& steps) const {
        for (std::size_t each = 0; each != resources_.size(); ++each) {
            const auto which = static_cast<resource>(each);
            const auto uses = [which](const step& one) {
                return has(one.what.reads, which) || has(one.what.writes, which);
            };
            const auto first = std::find_if(steps.begin(), steps.end(), uses);
            if (resources_[each].imported || first == steps.end()) continue;
            first->first_uses.push_back(which);
            if (!has(outputs_, which)) std::find_if(steps.rbegin(), steps.rend(), uses)->last_uses.push_back(which);
        }
    }

    std::vector<description> resources_;
    std::vector<resource> outputs_;
    std::vector<pass> passes_;
};
