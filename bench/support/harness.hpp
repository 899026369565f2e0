// Registers timed cells with Google Benchmark, and holds what the workloads share.
#pragma once

#include "payload.hpp"

#include <benchmark/benchmark.h>

#include <chrono>
#include <cstddef>
#include <functional>
#include <random>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace bench {

inline constexpr std::size_t kibi = 1024, mebi = kibi * kibi;

/// Branch predictors learn shorter streams of outcomes by heart.
inline constexpr std::size_t stream_length = 256 * kibi;

/// Times the parts of a benchmark that count. The first round warms up and is left out.
class stopwatch {
public:
    /// Keeps a loop going until about `operations` have been timed; briefly, under --check.
    bool wants_more(std::size_t operations);

    template <class Work> auto time(std::size_t operations, Work work) {
        const auto start = std::chrono::steady_clock::now();
        const auto result = apart(work);
        record(operations, std::chrono::steady_clock::now() - start);
        return result;
    }
    void record(std::size_t operations, std::chrono::nanoseconds taken);
    [[nodiscard]] double nanoseconds_each() const;

private:
    // A function of its own, so that set-up code has no say in the timed loop's registers.
    template <class Work> [[gnu::noinline]] static auto apart(Work work) { return work(); }
    std::size_t rounds_ = 0, operations_ = 0;
    std::chrono::nanoseconds taken_{};
};

/// For a benchmark that times several things in one go. Each name becomes a row of its table.
class named_stopwatches {
public:
    stopwatch& operator()(const std::string& name);
    std::vector<std::pair<std::string, stopwatch>> all; // in order of first use
};

struct cell {
    std::size_t live = 0;
    unsigned stale_percent = 0;
    [[nodiscard]] std::string name(const std::string& object) const;
    [[nodiscard]] bool draw_stale(std::mt19937_64& random) const { return random() % 100 < stale_percent; }
};

/// What the command line asked for.
struct settings {
    bool check_only = false;   // every benchmark once, small, for its result checks
    bool other_inputs = false; // other sizes, stale shares and objects
    std::string version;       // if set, peers are left out, and genreg runs under this name
};
settings& chosen();

std::vector<cell> cells();
std::string count_name(std::size_t count);

/// Calls `add(std::type_identity<Object>, cell, cell name)` for each cell.
void for_each_cell(auto add) {
    const auto add_all = [&]<class Object>(std::type_identity<Object> object) {
        for (const cell each : cells()) add(object, each, each.name(Object::name()));
    };
    if (chosen().other_inputs) {
        add_all(std::type_identity<plain_object<24>>{});
        add_all(std::type_identity<owning_object<200>>{});
    } else {
        add_all(std::type_identity<plain_object<64>>{});
        add_all(std::type_identity<owning_object<64>>{});
    }
}

/// A contender whose name starts with "genreg" is ours. One in brackets is shown, and is in no ratio.
void add(const std::string& workload, const std::string& cell_name, const std::string& contender,
         std::function<void(stopwatch&)> run);

void add_several(const std::string& workload, const std::string& contender,
                 std::function<void(named_stopwatches&)> run);

/// What has been added, each under the name "workload|cell|contender".
using runs = std::vector<std::pair<std::string, std::function<void(benchmark::State&)>>>;
runs& added();

/// Hands the runs to Google Benchmark a cell at a time, its contenders taking turns. A shared machine changes speed
/// every few seconds, so only times that were taken close together can be compared.
void register_in_turns(const runs& all, std::size_t rounds);

/// Ends the program: a benchmark whose result is wrong has measured nothing.
void expect(bool holds, const char* what);

/// Keeps the calling thread on the first or the second core that the process may use.
void stay_on_core(std::size_t which);

void add_resolve();
void add_unoptimised_resolve();
void add_release();
void add_frame();
void add_iteration();
void add_threads();
void add_lives();
void add_recycling();
void add_layer();
void add_sweeps();
void add_operations();
void add_grid();
const runs& add_version(const std::string& name, bool other_inputs);

} // namespace bench
