#include "load_profile/csv_parser.hpp"

#include <algorithm>
#include <utility>

#include "load_profile/profile_error.hpp"

namespace bobbin::tool {
namespace {

std::string_view without_padding(std::string_view text) {
  for (std::size_t size = 0; size != text.size();) {
    size = text.size();
    if (text.empty() || (text.front() > ' ' && text.front() <= '~' && text.back() > ' ' && text.back() <= '~')) break;
    // A no-break space, a zero-width space, and the byte-order mark of a file that was appended to another.
    for (const std::string_view padding : {" ", "\t", "\u00a0", "\u200b", "\ufeff"}) {
      if (text.starts_with(padding)) text.remove_prefix(padding.size());
      if (text.ends_with(padding)) text.remove_suffix(padding.size());
    }
  }
  return text;
}

}  // namespace

CsvParser::CsvParser(Dialect dialect, std::function<void(const CsvRow&)> on_row) : on_row_(std::move(on_row)) {
  csv_init(&parser_, 0);
  csv_set_delim(&parser_, static_cast<unsigned char>(dialect.delimiter));
  if (dialect.quotes == Quotes::kNone) csv_set_quote(&parser_, '\0');
  csv_set_blk_size(&parser_, kLongestRow / 16);
}

CsvParser::~CsvParser() { csv_free(&parser_); }

void CsvParser::feed(std::string_view bytes) {
  while (!bytes.empty()) {
    const char* end = bytes.begin();
    while (end != bytes.end() && *end != '\n' && *end != '\r') ++end;
    const std::string_view piece(bytes.begin(), end == bytes.end() ? end : end + 1);
    bytes.remove_prefix(piece.size());
    feed_piece(piece);
  }
}

void CsvParser::feed_piece(std::string_view piece) {
  if (row_bytes_ == 0) row_line_ = line_;
  row_bytes_ += piece.size();
  if (row_bytes_ > kLongestRow) {
    const char* hint = line_ == row_line_ ? "leave out long cells, such as bodies" : "is a quote left open?";
    throw ProfileError(row_line_, std::string("the row passes the limit of 1 MiB; ") + hint);
  }

  // A stray quote is harmless within a line. A row that spans lines is parsed strictly, or it could swallow later rows.
  csv_set_opts(&parser_, line_ == row_line_ ? CSV_REPALL_NL : CSV_REPALL_NL | CSV_STRICT);
  if (csv_parse(&parser_, piece.data(), piece.size(), on_cell, on_row_end, this) != piece.size()) {
    throw ProfileError(row_line_, csv_error(&parser_) == CSV_EPARSE ? "a quote is left open" : "out of memory");
  }
  if (piece.back() == '\r' || (piece.back() == '\n' && (!follows_return_ || piece.size() > 1))) ++line_;
  follows_return_ = piece.back() == '\r';
  if (is_row_complete_) deliver(true);
}

void CsvParser::finish() {
  csv_set_opts(&parser_, CSV_STRICT | CSV_STRICT_FINI);
  if (csv_fini(&parser_, on_cell, on_row_end, this) != 0) throw ProfileError(row_line_, "a quote is left open");
  if (is_row_complete_) deliver(false);
}

void CsvParser::deliver(bool has_line_break) {
  const std::span<const std::string> cells(cells_.data(), std::exchange(cell_count_, 0));
  is_row_complete_ = false;
  row_bytes_ = 0;
  if (!std::ranges::all_of(cells, &std::string::empty)) on_row_({cells, row_line_, has_line_break});
}

void CsvParser::on_cell(void* text, std::size_t size, void* parser) noexcept {
  auto& self = *static_cast<CsvParser*>(parser);
  if (self.cell_count_ == self.cells_.size()) self.cells_.emplace_back();
  self.cells_[self.cell_count_++] = without_padding({static_cast<const char*>(text), size});
}

void CsvParser::on_row_end(int, void* parser) noexcept { static_cast<CsvParser*>(parser)->is_row_complete_ = true; }

void parse_head(std::string_view head, Dialect dialect, std::function<void(const CsvRow&)> on_row) {
  CsvParser parser(dialect, std::move(on_row));
  try {
    parser.feed(head);
    parser.feed("\n");
  } catch (const ProfileError&) {
    // Either the delimiter is wrong, or the error is met again when the rows are read.
  }
}

}  // namespace bobbin::tool
