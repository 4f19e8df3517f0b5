#include "chart.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <map>

#include <stdexcept>

namespace tilery::bench {
namespace {

// In pixels.
constexpr double panel_width = 450;
constexpr double plot_left = 56;
constexpr double plot_width = 374;
constexpr double plot_top = 108;
constexpr double plot_height = 250;
constexpr double height = 436;

struct Style {
  const char* dtype;
  const char* colour;
  const char* dashes;
};
constexpr std::array<Style, 4> styles{{{"float32", "#0072b2", "none"},
                                       {"float64", "#d55e00", "none"},
                                       {"complex64", "#009e73", "5 3"},
                                       {"complex128", "#b0569b", "5 3"}}};

struct Panel {
  std::string hardware;
  std::string peers;
  /// By dtype, then n.
  std::map<std::string, std::map<int, double>> speed_ups;
};

std::vector<std::string> split_fields(const std::string& line) {
  std::vector<std::string> fields(1);
  bool quoted = false;
  for (const char c : line) {
    if (c == '"') {
      quoted = !quoted;
    } else if (c == ',' && !quoted) {
      fields.emplace_back();
    } else {
      fields.back() += c;
    }
  }
  return fields;
}

Panel read_panel(const std::string& path) {
  std::ifstream file(path);
  std::string line;
  std::getline(file, line);
  const auto columns = split_fields(line);
  Panel panel;
  while (std::getline(file, line)) {
    const auto fields = split_fields(line);
    std::map<std::string, std::string> row;
    for (std::size_t i = 0; i < std::min(columns.size(), fields.size()); ++i)
      row[columns[i]] = fields[i];
    const int n = std::atoi(row["n"].c_str());
    const double speed_up = std::atof(row["speed_up"].c_str());
    if (n <= 0 || !(speed_up > 0)) continue;
    // The first row of a size has its main batch.
    panel.speed_ups[row["dtype"]].emplace(n, speed_up);
    // Details that would overrun the panel go.
    constexpr std::size_t room = 40;
    const std::string& hardware = row["hardware"];
    panel.hardware = hardware.substr(0, hardware.size() > room ? hardware.rfind(',', room) : room);
    panel.peers = row["peers"].substr(0, row["peers"].find(" ("));
  }
  if (panel.speed_ups.empty()) throw std::runtime_error(path + " holds no speed-ups");
  return panel;
}

std::string text(double x, double y, std::string_view words, std::string_view attributes = "") {
  std::string escaped;
  for (const char c : words) escaped += c == '&' ? "&amp;" : c == '<' ? "&lt;" : std::string(1, c);
  return fmt::format("<text x='{:.1f}' y='{:.1f}' {}>{}</text>\n", x, y, attributes, escaped);
}

std::string line(double x1, double y1, double x2, double y2, std::string_view attributes) {
  return fmt::format("<path d='M{:.1f} {:.1f}L{:.1f} {:.1f}' {}/>\n", x1, y1, x2, y2, attributes);
}

std::string stroke(const Style& style) {
  return fmt::format("stroke='{}' stroke-width='2' stroke-dasharray='{}'", style.colour,
                     style.dashes);
}

/// A logarithmic axis that grows to hold its values, with a margin.
struct Axis {
  double least;
  double most;
  double margin;

  void hold(double value) {
    least = std::min(least, value / margin);
    most = std::max(most, value * margin);
  }
  bool holds(double value) const { return least <= value && value <= most; }
  double fraction(double value) const { return std::log(value / least) / std::log(most / least); }
};

std::string draw_panel(const Panel& panel) {
  Axis sizes{HUGE_VAL, 0, 1.1};
  Axis ratios{0.8, 2, 1.15};
  for (const auto& [dtype, points] : panel.speed_ups) {
    for (const auto& [n, speed_up] : points) {
      sizes.hold(n);
      ratios.hold(speed_up);
    }
  }
  constexpr double bottom = plot_top + plot_height;
  const auto x = [&](double n) { return plot_left + plot_width * sizes.fraction(n); };
  const auto y = [&](double ratio) { return bottom - plot_height * ratios.fraction(ratio); };

  std::string svg =
      text(plot_left, plot_top - 30, panel.hardware, "font-weight='bold'") +
      text(plot_left, plot_top - 13, "against " + panel.peers, "fill='#59636e'") +
      text(plot_left + plot_width / 2, bottom + 36, "matrix size n", "text-anchor='middle'");
  for (double n = 1; n <= sizes.most; n *= 2) {
    if (!sizes.holds(n)) continue;
    svg += line(x(n), plot_top, x(n), bottom, "stroke='#e4e7eb'") +
           text(x(n), bottom + 17, fmt::format("{}", n), "text-anchor='middle'");
  }
  for (const double ratio : {0.1, 0.2, 0.5, 1., 2., 5., 10., 20., 50., 100., 200., 500., 1000.}) {
    if (!ratios.holds(ratio)) continue;
    svg += line(plot_left, y(ratio), plot_left + plot_width, y(ratio),
                ratio == 1 ? "stroke='#1f2328' stroke-width='1.5'" : "stroke='#e4e7eb'") +
           text(plot_left - 7, y(ratio) + 4, fmt::format("{}×", ratio), "text-anchor='end'");
  }
  for (const Style& style : styles) {
    if (!panel.speed_ups.contains(style.dtype)) continue;
    std::string points;
    for (const auto& [n, speed_up] : panel.speed_ups.at(style.dtype)) {
      points += fmt::format("{:.1f},{:.1f} ", x(n), y(speed_up));
      svg += fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='2.5' fill='{}'/>\n", x(n), y(speed_up),
                         style.colour);
    }
    svg += fmt::format("<polyline points='{}' fill='none' {}/>\n", points, stroke(style));
  }
  return svg;
}

}  // namespace

std::string draw_chart(const std::vector<std::string>& csv_paths) {
  // The chart brings its own background, so that it reads on a page of any colour.
  std::string svg = fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' "
      "font-family='Helvetica, Arial, sans-serif' font-size='12' fill='#1f2328'>\n"
      "<rect width='{0}' height='{1}' rx='8' fill='#fff'/>\n",
      panel_width * static_cast<double>(csv_paths.size()), height);
  svg += text(plot_left, 38, "Batched eigh: speed-up over the best peer",
              "font-size='17' font-weight='bold'");
  double left = 0;
  for (const auto& path : csv_paths) {
    svg +=
        fmt::format("<g transform='translate({})'>\n{}</g>\n", left, draw_panel(read_panel(path)));
    left += panel_width;
  }
  left = left / 2 - 190;
  for (const Style& style : styles) {
    svg += line(left, height - 20, left + 21, height - 20, stroke(style)) +
           text(left + 26, height - 16, style.dtype);
    left += 100;
  }
  return svg + "</svg>\n";
}

}  // namespace tilery::bench
