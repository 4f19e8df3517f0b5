#pragma once

#include <string>
#include <vector>

namespace tilery::bench {

/// An SVG of speed-up against n, with a panel for each of the benchmark's CSV files.
std::string draw_chart(const std::vector<std::string>& csv_paths);

}  // namespace tilery::bench
