#include "base/text.h"
#include "tensor/readers/pickle.h"
#include "tensor/readers/readers.h"

namespace accelscope {
namespace {

using ZipMembers = std::map<std::string, std::string_view, std::less<>>;

ByteReader reader_at(std::string_view bytes, uint64_t offset) {
  ByteReader reader(bytes);
  reader.take(offset);
  return reader;
}

// By their names below the archive's one folder. torch.save never compresses, so members are used in place.
ZipMembers zip_members(std::string_view bytes) {
  constexpr uint32_t kIsInExtra = UINT32_MAX;
  const size_t end = bytes.rfind("PK\5\6");
  if (end == std::string_view::npos)
    throw LimitError("is cut, or is in the format of PyTorch before 1.6. Save it again.");
  uint64_t directory = reader_at(bytes, end + 16).read<uint32_t>();
  if (directory == kIsInExtra && end >= 20)
    directory =
        reader_at(bytes, (reader_at(bytes, end - 12).read<uint64_t>() % bytes.size()) + 48).read<uint64_t>();
  ZipMembers members;
  for (ByteReader entry = reader_at(bytes, directory); entry.rest().starts_with("PK\1\2");) {
    entry.take(10);
    if (entry.read<uint16_t>() != 0)
      throw LimitError("was compressed after it was saved. Pass it as torch.save wrote it.");
    entry.take(8);
    uint64_t packed_size = entry.read<uint32_t>();
    uint64_t size = entry.read<uint32_t>();
    const auto lengths = entry.read<std::array<uint16_t, 3>>();
    entry.take(8);
    uint64_t offset = entry.read<uint32_t>();
    const std::string_view name = entry.take(lengths[0]);
    for (ByteReader extra(entry.take(lengths[1])); extra.rest().size() >= 4;) {
      const bool is_zip64 = extra.read<uint16_t>() == 1;
      ByteReader field(extra.take(extra.read<uint16_t>()));
      for (uint64_t* value : {&size, &packed_size, &offset}) {
        if (is_zip64 && *value == kIsInExtra) *value = field.read<uint64_t>();
      }
    }
    entry.take(lengths[2]);
    ByteReader local = reader_at(bytes, offset);
    local.take(26);
    const auto own_lengths = local.read<std::array<uint16_t, 2>>();
    local.take(own_lengths[0] + own_lengths[1]);
    members.emplace(name.substr(name.find('/') + 1), local.take(size));
  }
  return members;
}

const Pickled& item_of(const Pickled* sequence, size_t place) {
  if (sequence == nullptr || place >= sequence->items.size())
    throw LimitError("its pickle describes a tensor in an unknown way. Save it again.");
  return *sequence->items[place];
}

std::optional<DumpedTensor> tensor_in(const Pickled* value, const ZipMembers& members, const fs::path& path,
                                      const char* file_start) {
  if (value->text.starts_with("torch._utils._rebuild_parameter")) value = &item_of(value->arguments, 0);
  if (value->type != Pickled::Type::call || !contains(value->text, "._rebuild_") ||
      !contains(value->text, "_tensor"))
    return std::nullopt;
  // storage, offset, sizes, strides; and in the third version the type as the seventh
  const Pickled* arguments = value->arguments;
  const Pickled* description = item_of(arguments, 0).arguments;
  const std::string& type =
      value->text.ends_with("_v3") ? item_of(arguments, 6).text : item_of(description, 1).text;
  const auto data = members.find("data/" + item_of(description, 2).text);
  if (data == members.end()) throw LimitError("lacks the data of a tensor. Save it again.");
  DumpedTensor tensor{.type = parse_dtype(replace_all(type, "Storage", "")),
                      .type_name = to_valid_utf8(type)};
  if (!tensor.type) return tensor;
  const uint64_t skipped = std::min<uint64_t>(
      data->second.size(),
      byte_size(*tensor.type, std::clamp<int64_t>(item_of(arguments, 1).number, 0, kMostElements)));
  const auto order = members.find("byteorder");
  Storage storage{path,
                  static_cast<uint64_t>(data->second.data() - file_start) + skipped,
                  data->second.size() - skipped,
                  {},
                  order != members.end() && order->second == "big"};
  for (const Pickled* size : item_of(arguments, 2).items) {
    storage.axes.push_back({size->number, item_of(&item_of(arguments, 3), tensor.shape.size()).number});
    tensor.shape.push_back(size->number);
    if (tensor.shape.size() > kMostDims) break;
  }
  tensor.storage = std::move(storage);
  return tensor;
}

}  // namespace

std::vector<DumpedTensor> read_torch_file(const fs::path& path) {
  const MappedFile file(path);
  const ZipMembers members = zip_members(file.bytes());
  if (!members.contains("data.pkl"))
    throw InputError(path, "is not a file of torch.save", "Save tensors with it.");
  const Pickle pickle(members.at("data.pkl"));
  std::vector<DumpedTensor> tensors;
  if (auto only = tensor_in(&pickle.root(), members, path, file.bytes().data())) return {std::move(*only)};
  // A list, or a dictionary, in which each value follows its key.
  std::string_view key;
  for (const Pickled* item : pickle.root().items) {
    if (auto tensor = tensor_in(item, members, path, file.bytes().data()))
      tensors.emplace_back(std::move(*tensor)).name = to_valid_utf8(key.substr(0, 1000));
    key = item->type == Pickled::Type::text ? std::string_view(item->text) : "";
  }
  if (tensors.empty())
    throw InputError(path, "holds no plain tensor, and its pickle is never run",
                     "Save a tensor, or a list or dictionary of them.");
  return tensors;
}

}  // namespace accelscope
