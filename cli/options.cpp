#include "options.h"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <charconv>
#include <filesystem>

#include "api/suggestion.h"
#include "commands.h"
#include "examples.h"
#include "files.h"
#include "language/lexer.h"
#include "slices.h"
#include "tilery/error.h"
#include "tilery/evaluation.h"
#include "tilery/names.h"

namespace tilery::cli {
namespace {

/// Stands before an expression such as "-x" while CLI11 reads it. No argument can hold it.
constexpr char not_an_option = '\0';

/// Those of `eval`.
constexpr std::string_view options_with_values[] = {
    "-o",          "--output",  "--device",    "--memory-limit", "--scratch",
    "--delimiter", "--decimal", "--skip-rows", "--dtype"};

/// In reverse, as CLI11 takes them.
std::vector<std::string> prepared(std::vector<std::string> arguments) {
  const bool is_eval = !arguments.empty() && arguments.front() == "eval";
  for (std::size_t i = 1; is_eval && i < arguments.size(); ++i) {
    auto& argument = arguments[i];
    if (std::ranges::count(options_with_values, argument) != 0) {
      ++i;
    } else if (argument != "-h" && !argument.starts_with("--")) {
      argument.insert(0, 1, not_an_option);
      break;
    }
  }
  std::ranges::reverse(arguments);
  return arguments;
}

/// An option whose word `look_up` turns into `choice`.
template <class T>
void add_choice(CLI::App& app, const std::string& option, T& choice,
                std::optional<T> (*look_up)(std::string_view), const std::string& words) {
  const auto choose = [=, &choice](const std::string& word) {
    const auto found = look_up(word);
    if (!found)
      throw CLI::ValidationError(option, fmt::format("expected {}, not '{}'", words, word));
    choice = *found;
  };
  app.add_option_function<std::string>(option, choose, words);
}

void add_resources(CLI::App& app, Resources& resources) {
  add_choice(app, "--device", resources.device, device_from_name,
             "cpu (the default), cuda or cuda:N");
  const auto set_limit = [&](const std::string& size) {
    try {
      resources.memory_limit = parse_byte_size(size);
    } catch (const Error& error) {
      throw CLI::ValidationError("--memory-limit", error.what());
    }
  };
  app.add_option_function<std::string>("--memory-limit", set_limit,
                                       "Stream in tiles, within a size such as 512M")
      ->type_name("SIZE");
  app.add_option("--scratch", resources.scratch_folder,
                 "For large intermediate results; by default the output's folder")
      ->type_name("DIR");
}

template <const char* Choices>
std::optional<std::optional<char>> character_among(std::string_view word) {
  if (word == "tab" || word == "\\t") word = "\t";
  if (word == "space") word = " ";
  if (word.size() != 1 || word.find_first_of(Choices) != 0) return std::nullopt;
  return word[0];
}

std::optional<std::optional<DType>> dtype_named(std::string_view word) {
  const auto dtype = dtype_from_name(word);
  if (!dtype) return std::nullopt;
  return dtype;
}

void add_input_options(CLI::App& app, InputOptions& reading) {
  app.add_flag("--mmap", reading.array.mmap, "Leave .npy inputs on disk, and read what is used");
  TableOptions& options = reading.table;
  add_choice(app, "--dtype", options.dtype, dtype_named, "a dtype such as int64 or float32");
  static constexpr char delimiters[] = ",;:| \t";
  static constexpr char decimal_marks[] = ".,";
  add_choice(app, "--delimiter", options.delimiter, character_among<delimiters>,
             "tab, space or one of , ; : |");
  add_choice(app, "--decimal", options.decimal, character_among<decimal_marks>, "'.' or ','");
  app.add_flag_callback("--header", [&] { options.header = true; }, "The first row holds names");
  app.add_flag_callback("--no-header", [&] { options.header = false; }, "The first row holds data");
  app.add_option("--skip-rows", options.skip_rows, "Pass over lines at the top")
      ->check(CLI::Range(std::int64_t{0}, INT64_MAX).description(""));
  for (const char* name :
       {"--dtype", "--delimiter", "--decimal", "--header", "--no-header", "--skip-rows"}) {
    app.get_option(name)->group("Reading tables");
  }
}

void add_input(EvalCommand& command, const std::string& binding) {
  const auto equals = binding.find('=');
  const auto name = binding.substr(0, equals);
  if (equals == std::string::npos || !is_name(name)) {
    throw CLI::ValidationError(fmt::format("expected NAME=FILE, not '{}'", binding));
  }
  for (const auto& input : command.inputs) {
    if (input.first == name) throw CLI::ValidationError(fmt::format("'{}' is given twice", name));
  }
  command.inputs.emplace_back(name, binding.substr(equals + 1));
}

void add_eval(CLI::App& app, EvalCommand& command) {
  using Text = const std::string&;
  const auto set_expression = [&](Text text) {
    command.expression = text.substr(text.starts_with(not_an_option) ? 1 : 0);
  };
  const auto add_inputs = [&](const std::vector<std::string>& bindings) {
    for (const auto& binding : bindings) add_input(command, binding);
  };
  const auto set_output = [&](Text path) { command.output = path; };

  auto* eval = app.add_subcommand("eval", "Evaluate an expression over arrays and tables");
  eval->footer(eval_examples);
  eval->add_option_function<std::string>("EXPR", set_expression, "Spelled as in Python")
      ->required();
  eval->add_option_function<std::vector<std::string>>(
          "INPUTS", add_inputs, "Name a .npy file, FILE.npz[:member] or TABLE[:columns]")
      ->type_name("NAME=FILE");
  eval->add_option_function<std::string>(
          "-o,--output", set_output,
          "Save the result as .npy, .npz, .csv, .tsv or .txt; else print it")
      ->type_name("FILE");
  eval->add_flag("--compress", command.compress, "Deflate a .npz output");
  add_resources(*eval, command.resources);
  eval->add_flag("--explain", command.explain, "Print the plan first");
  add_input_options(*eval, command.reading);
  eval->callback([&] {
    if (command.compress && !is_archive_name(command.output.value_or(""))) {
      throw CLI::ValidationError("--compress needs -o FILE.npz");
    }
    run_eval(command);
  });
}

bool is_same_path(const std::string& a, const std::string& b) {
  using namespace std::filesystem;
  return weakly_canonical(current_path() / a) == weakly_canonical(current_path() / b);
}

void add_eigh(CLI::App& app, EighCommand& command) {
  auto& options = command.options;
  auto* eigh = app.add_subcommand("eigh", "Decompose symmetric or Hermitian matrices");
  eigh->footer(eigh_examples);
  eigh->add_option("FILE", command.input, "An input as for eval, of shape [..., n, n]")->required();
  eigh->add_option("--values", command.values, "Save the eigenvalues")->type_name("FILE");
  eigh->add_option("--vectors", command.vectors, "Save the eigenvectors")->type_name("FILE");
  add_choice(*eigh, "--method", options.method, linalg::method_from_name,
             "auto (the default) or jacobi");
  add_choice(*eigh, "--uplo", options.uplo, linalg::triangle_from_name, "L (the default) or U");
  eigh->add_option("--tolerance", options.tolerance, "Jacobi's stopping threshold; by default eps");
  eigh->add_option("--max-sweeps", options.max_sweeps, "Jacobi's limit; by default 200");
  add_resources(*eigh, command.resources);
  add_input_options(*eigh, command.reading);
  eigh->callback([&] {
    if (command.values && command.vectors && is_same_path(*command.values, *command.vectors)) {
      throw CLI::ValidationError("--values and --vectors name the same file");
    }
    run_eigh(command);
  });
}

std::optional<std::int64_t> read_integer(std::string_view text) {
  const char* last = text.data() + text.size();
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), last, number);
  return error == std::errc() && end == last ? std::optional(number) : std::nullopt;
}

/// "4x128", or "" for no dimensions. No size is negative.
std::optional<Shape> read_sizes(std::string_view text) {
  Shape sizes;
  for (std::size_t start = 0; !text.empty() && start <= text.size();) {
    const auto end = std::min(text.find('x', start), text.size());
    const auto size = read_integer(text.substr(start, end - start));
    if (!size || *size < 0) return std::nullopt;
    sizes.push_back(*size);
    start = end + 1;
  }
  return sizes;
}

/// "n=7"
std::optional<std::pair<std::string, std::int64_t>> read_symbol(std::string_view text) {
  const auto equals = text.find('=');
  if (equals == std::string_view::npos) return std::nullopt;
  const auto value = read_integer(text.substr(equals + 1));
  if (!value) return std::nullopt;
  return std::pair(std::string(text.substr(0, equals)), *value);
}

void add_slices(CLI::App& app, SlicesCommand& command) {
  const auto add_symbols = [&](const std::vector<std::string>& bindings) {
    for (const auto& binding : bindings) {
      const auto symbol = read_symbol(binding);
      if (!symbol)
        throw CLI::ValidationError(fmt::format("expected NAME=INTEGER, not '{}'", binding));
      if (!command.symbols.insert(*symbol).second) {
        throw CLI::ValidationError(fmt::format("'{}' is given twice", symbol->first));
      }
    }
  };
  auto* slices = app.add_subcommand("slices", "Show what each tile touches through an index map");
  slices->footer(slices_examples);
  slices->add_option("MAP", command.map, "An affine map in MLIR's syntax")->required();
  add_choice(*slices, "--domain", command.domain, read_sizes, "sizes such as 4x128");
  add_choice(*slices, "--tile", command.tile, read_sizes, "sizes such as 1x16");
  for (const char* option : {"--domain", "--tile"}) slices->get_option(option)->required();
  slices
      ->add_option_function<std::vector<std::string>>("--symbol", add_symbols,
                                                      "Give a symbol its value")
      ->type_name("NAME=INTEGER")
      ->allow_extra_args(false);
  slices->add_flag("--json", command.json, "Print JSON; else a table");
  slices->add_option("--svg", command.svg, "Also draw a 1-D or 2-D map")->type_name("FILE");
  slices->callback([&] {
    if (command.domain.size() != command.tile.size()) {
      throw CLI::ValidationError("--domain and --tile need the same number of sizes");
    }
    if (std::ranges::count(command.tile, 0) != 0)
      throw CLI::ValidationError("--tile", "a size is 0");
    run_slices(command);
  });
}

}  // namespace

void run_command(const std::vector<std::string>& arguments, const std::shared_ptr<Ranks>& ranks) {
  CLI::App app("Fused tensor expressions on CPU vector units and CUDA GPUs", "tilery");
  app.set_version_flag("--version", version());
  app.require_subcommand(0, 1);
  EvalCommand eval;
  add_eval(app, eval);
  EighCommand eigh;
  add_eigh(app, eigh);
  SlicesCommand slices;
  add_slices(app, slices);
  app.add_subcommand("info", "Show the version, devices, threads and cache")->callback(run_info);
  // A command that is added after this would inherit it.
  app.footer(general_examples);
  eval.resources.ranks = eigh.resources.ranks = ranks;

  try {
    app.parse(prepared(arguments));
    if (app.get_subcommands().empty()) throw CLI::RequiredError("A command");
  } catch (const CLI::Success& request) {
    app.exit(request);
  } catch (const CLI::ParseError& error) {
    const bool lacks_command = app.get_subcommands().empty() && !arguments.empty();
    throw UsageError(error.what() + api::suggestion(lacks_command ? arguments[0] : "",
                                                    {"eval", "eigh", "slices", "info"}));
  }
}

}  // namespace tilery::cli
