// The field numbers are those of proto/profile.proto in github.com/google/pprof.

#include <zlib.h>

#include <cmath>
#include <map>
#include <new>
#include <string_view>

#include <protozero/pbf_writer.hpp>

#include "base/text.hpp"
#include "printable.hpp"
#include "profile/call_paths.hpp"
#include "profile/formats.hpp"

namespace bobbin::tool {
namespace {

using protozero::pbf_writer;

// NOLINTBEGIN(performance-enum-size): protozero takes them as 32 bits
enum ProfileField : protozero::pbf_tag_type {
  kSampleType = 1,
  kSample = 2,
  kMapping = 3,
  kLocation = 4,
  kFunction = 5,
  kStringTable = 6,
  kTimeNanos = 9,
  kDurationNanos = 10,
  kComment = 13
};
enum ValueTypeField : protozero::pbf_tag_type { kType = 1, kUnit = 2 };
enum SampleField : protozero::pbf_tag_type { kLocationIds = 1, kValues = 2, kLabel = 3 };
enum LabelField : protozero::pbf_tag_type { kLabelKey = 1, kLabelText = 2 };
enum MappingField : protozero::pbf_tag_type { kMappingId = 1, kMappingFile = 5, kHasFunctions = 7 };
enum LocationField : protozero::pbf_tag_type { kLocationId = 1, kMappingOfLocation = 2, kLine = 4 };
enum LineField : protozero::pbf_tag_type { kFunctionOfLine = 1, kLineNumber = 2 };
enum FunctionField : protozero::pbf_tag_type { kFunctionId = 1, kFunctionName = 2, kFunctionFile = 4 };
// NOLINTEND(performance-enum-size)

// With one mapping that has its functions, pprof looks for no binary.
constexpr std::uint64_t kOnlyMapping = 1;

std::int64_t in_nanoseconds(double seconds) { return std::llround(seconds * 1e9); }

class PprofWriter {
 public:
  PprofWriter() { static_cast<void>(index_of("")); }

  std::string write(pid_t process, const detail::ProfileData& data) {
    add_sample_type("samples", "count");
    add_sample_type(printable(data.kind), "nanoseconds");
    CallPaths paths(data);
    for (const detail::ProfileRow& row : data.rows) add_sample(row, paths.path_of(row));
    add_mapping(printable(data.program));
    for (std::size_t frame = 0; frame < paths.frames().size(); ++frame) add_location(frame + 1, paths.frames()[frame]);
    profile_.add_uint64(kTimeNanos, data.date);
    profile_.add_int64(kDurationNanos, in_nanoseconds(data.duration));
    profile_.add_int64(kComment, index_of(summary_of(process, data)));
    for (const std::string* text : strings_) profile_.add_string(kStringTable, *text);
    return bytes_;
  }

 private:
  std::int64_t index_of(const std::string& text) {
    const auto [known, is_new] = indices_.try_emplace(text, strings_.size());
    if (is_new) strings_.push_back(&known->first);
    return known->second;
  }

  void add_sample_type(const std::string& type, const std::string& unit) {
    pbf_writer message(profile_, kSampleType);
    message.add_int64(kType, index_of(type));
    message.add_int64(kUnit, index_of(unit));
  }

  void add_sample(const detail::ProfileRow& row, std::vector<std::uint64_t> path) {
    for (std::uint64_t& frame : path) ++frame;  // ids start at 1
    const std::int64_t values[]{static_cast<std::int64_t>(row.samples), in_nanoseconds(row.seconds)};
    pbf_writer message(profile_, kSample);
    message.add_packed_uint64(kLocationIds, path.begin(), path.end());
    message.add_packed_int64(kValues, std::begin(values), std::end(values));
    const auto add_label = [&](const char* key, const std::string& text) {
      if (text.empty()) return;
      pbf_writer label(message, kLabel);
      label.add_int64(kLabelKey, index_of(key));
      label.add_int64(kLabelText, index_of(printable(text)));
    };
    add_label("executor", row.executor);
    add_label("thread", row.thread_name);
    add_label("state", row.state);
    add_label("lock", row.lock);
  }

  void add_mapping(const std::string& program) {
    pbf_writer message(profile_, kMapping);
    message.add_uint64(kMappingId, kOnlyMapping);
    message.add_int64(kMappingFile, index_of(program));
    message.add_bool(kHasFunctions, true);
  }

  // A place is path:line, or else library+offset.
  void add_location(std::uint64_t id, const detail::ProfileFrame& frame) {
    const std::size_t colon = frame.place.rfind(':');
    const std::uint64_t line =
        colon != std::string::npos ? detail::parse_positive(frame.place.substr(colon + 1)).value_or(0) : 0;
    const std::uint64_t function =
        function_id(frame.function, frame.place.substr(0, line != 0 ? colon : frame.place.rfind("+0x")));
    pbf_writer message(profile_, kLocation);
    message.add_uint64(kLocationId, id);
    message.add_uint64(kMappingOfLocation, kOnlyMapping);
    pbf_writer source(message, kLine);
    source.add_uint64(kFunctionOfLine, function);
    source.add_uint64(kLineNumber, line);
  }

  std::uint64_t function_id(const std::string& name, const std::string& file) {
    const auto [known, is_new] = functions_.try_emplace({name, file}, functions_.size() + 1);
    if (is_new) {
      pbf_writer message(profile_, kFunction);
      message.add_uint64(kFunctionId, known->second);
      message.add_int64(kFunctionName, index_of(name));
      message.add_int64(kFunctionFile, index_of(file));
    }
    return known->second;
  }

  std::string bytes_;
  pbf_writer profile_{bytes_};
  std::map<std::string, std::int64_t> indices_;
  std::vector<const std::string*> strings_;
  std::map<std::pair<std::string, std::string>, std::uint64_t> functions_;
};

std::string gzipped(std::string bytes) {
  constexpr int kWithGzipHeader = 16;
  constexpr int kDefaultMemoryLevel = 8;
  z_stream stream{};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + kWithGzipHeader, kDefaultMemoryLevel,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  std::string packed(deflateBound(&stream, bytes.size()), '\0');  // with that much room, one call finishes
  stream.next_in = reinterpret_cast<Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

}  // namespace

std::string as_pprof(pid_t process, const detail::ProfileData& data) {
  return gzipped(PprofWriter().write(process, data));
}

}  // namespace bobbin::tool
