#include "support/harness.hpp"
#include "support/report.hpp"

#include <charconv>
#include <fstream>
#include <iostream>
#include <string_view>
#include <thread>

#ifdef GENREG_AGAINST
namespace earlier_bench {
const bench::runs& add_version(const std::string& name, bool other_inputs);
}
#endif

namespace {

constexpr const char* usage = R"(usage: genreg_bench [options] [Google Benchmark's options]
  (none)          compare genreg with its peers, and print the ratios
  --other-inputs  the same, on other sizes, stale shares and objects
  --grid          time every operation on every kind of registry, without peers
  --check         run every benchmark once, small, for its result checks alone
  --rounds=N      take each time as the median of N runs, in place of 5
  --chart=FILE    also draw the summary, as SVG
)";

} // namespace

int main(int argc, char** argv) {
    bool grid = false;
    std::size_t rounds = 0;
    std::string chart;
    std::vector<std::string> passed_on{argv[0]};
    for (const std::string_view argument : std::vector<std::string_view>(argv + 1, argv + argc)) {
        if (argument == "--check") bench::chosen().check_only = true;
        else if (argument == "--other-inputs") bench::chosen().other_inputs = true;
        else if (argument == "--grid") grid = true;
        else if (argument.starts_with("--chart=")) chart = argument.substr(8);
        else if (argument.starts_with("--rounds=") &&
                 std::from_chars(argument.data() + 9, argument.data() + argument.size(), rounds).ec == std::errc())
            continue;
        else if (argument.starts_with("--benchmark_")) passed_on.emplace_back(argument);
        else return std::cerr << usage, argument == "--help" ? 0 : 2;
    }
    const bool check = bench::chosen().check_only;

    std::vector<char*> arguments;
    for (std::string& each : passed_on) arguments.push_back(each.data());
    int count = static_cast<int>(arguments.size());
    benchmark::Initialize(&count, arguments.data());
    if (benchmark::ReportUnrecognizedArguments(count, arguments.data())) return 2;

#ifdef GENREG_AGAINST
    bench::add_version("genreg", bench::chosen().other_inputs);
    for (const auto& each : earlier_bench::add_version("earlier", bench::chosen().other_inputs))
        bench::added().push_back(each);
#else
    if (!grid) {
        bench::add_lives();
        bench::add_recycling();
        bench::add_release();
        bench::add_resolve();
        bench::add_unoptimised_resolve();
        bench::add_frame();
        bench::add_iteration();
        bench::add_threads();
        bench::add_layer();
        bench::add_sweeps();
        bench::add_operations();
    }
    if (grid || check) bench::add_grid();
#endif

    std::thread([] {}).join(); // as in any engine: until a second thread has run, glibc's mutexes skip their atomics
    if (rounds == 0) rounds = grid || check ? 1 : 5;
    bench::register_in_turns(bench::added(), rounds);
    bench::stay_on_core(0);
    bench::ratio_reporter reporter;
    const std::size_t ran = benchmark::RunSpecifiedBenchmarks(&reporter);
    if (check) std::cout << ran << " benchmarks gave the right results\n";
    else reporter.print(std::cout);

    if (chart.empty()) return ran != 0 ? 0 : 1;
    std::ofstream file(chart);
    bench::write_chart(file, reporter.summaries());
    if (!file.flush()) return std::cerr << "cannot write " << chart << '\n', 1;
}
