// Turns Google Benchmark's runs into tables of medians and ratios.
#pragma once

#include <benchmark/benchmark.h>

#include <ostream>
#include <string>
#include <vector>

namespace bench {

/// One contender of ours against the fastest peer of each cell.
struct summary {
    std::string name;
    double mean = 0, worst = 0, best = 0;
};

class ratio_reporter : public benchmark::BenchmarkReporter {
public:
    bool ReportContext(const Context& /*context*/) override { return true; }
    void ReportRuns(const std::vector<Run>& runs) override;

    [[nodiscard]] std::vector<summary> summaries() const;
    void print(std::ostream& out) const;

private:
    struct samples {
        std::string workload, cell, contender;
        std::vector<double> nanoseconds;
    };
    struct table;
    [[nodiscard]] std::vector<table> tables() const;
    std::vector<samples> samples_; // in order of first arrival
};

void write_chart(std::ostream& out, const std::vector<summary>& summaries);

} // namespace bench
