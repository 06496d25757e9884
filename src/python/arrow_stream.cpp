#include "python/arrow_stream.h"

#include <cerrno>

namespace accelscope::python {
namespace {

// What a schema or an array holds on to. A consumer may move a child out and release it later.
template <class Node>
struct Holder {
  Holder(Frame::Field field, std::span<const Frame::Field> own_children);
  Holder(const Holder&) = delete;
  Holder& operator=(const Holder&) = delete;
  ~Holder() {
    for (Node& child : children) release_if_owned(child);
    release_if_owned(dictionary);
  }

  static void release_if_owned(Node& node) {
    if (node.release != nullptr) node.release(&node);
  }

  Frame::Field field;
  std::vector<Node> children;
  std::vector<Node*> child_addresses;
  Node dictionary{};
};

template <class Node>
Node export_field(const Frame::Field& field, std::span<const Frame::Field> children = {}) {
  constexpr int64_t kNullable = 2;
  auto* holder = new Holder<Node>(field, children);
  Node node{.n_children = std::ssize(children),
            .children = holder->child_addresses.data(),
            .dictionary = field.dictionary ? &holder->dictionary : nullptr,
            .release =
                [](Node* self) {
                  delete static_cast<Holder<Node>*>(self->private_data);
                  self->release = nullptr;
                },
            .private_data = holder};
  if constexpr (std::is_same_v<Node, ArrowSchema>) {
    node.format = field.format;
    node.name = holder->field.name.c_str();
    node.flags = kNullable;
  } else {
    node.length = field.length;
    node.null_count = field.nulls;
    node.n_buffers = std::ssize(field.buffers);
    holder->field.buffers.reserve(1);
    node.buffers = holder->field.buffers.data();
  }
  return node;
}

template <class Node>
Holder<Node>::Holder(Frame::Field field, std::span<const Frame::Field> own_children)
    : field(std::move(field)) {
  for (const Frame::Field& child : own_children) children.push_back(export_field<Node>(child));
  for (Node& child : children) child_addresses.push_back(&child);
  if (this->field.dictionary) dictionary = export_field<Node>(*this->field.dictionary);
}

struct StreamState {
  std::shared_ptr<const Frame> frame;
  bool is_over = false;
};

StreamState& state_of(ArrowStream* stream) { return *static_cast<StreamState*>(stream->private_data); }

template <class Node>
int export_frame(ArrowStream* stream, Node* out) try {
  const Frame& frame = *state_of(stream).frame;
  *out = export_field<Node>({.format = "+s", .length = frame.rows, .buffers = {nullptr}}, frame.fields);
  return 0;
} catch (const std::bad_alloc&) {
  return ENOMEM;
}

}  // namespace

ArrowStream stream_of(std::shared_ptr<const Frame> frame) {
  return {.get_schema = export_frame<ArrowSchema>,
          .get_next =
              [](ArrowStream* stream, ArrowArray* out) {
                *out = {};
                return std::exchange(state_of(stream).is_over, true) ? 0 : export_frame(stream, out);
              },
          .get_last_error = [](ArrowStream*) { return "out of memory"; },
          .release =
              [](ArrowStream* stream) {
                delete &state_of(stream);
                stream->release = nullptr;
              },
          .private_data = new StreamState{std::move(frame)}};
}

}  // namespace accelscope::python
