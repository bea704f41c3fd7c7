// Printing a graph.
#ifndef DYNET_RS_GRAPH_OUTPUT_H_
#define DYNET_RS_GRAPH_OUTPUT_H_

#include "dynet/detail/graph-nodes.h"

namespace dynet_rs {

// Text for the inside of a quoted label, where Graphviz would read quotes, escapes and HTML's entities.
inline std::string as_label(const std::string& text) {
  std::string label;
  for (char letter : text) {
    if (letter == '"' || letter == '\\') {
      label += {'\\', letter};
    } else if (letter == '&') {
      label += "&amp;";
    } else if (letter == '\n') {
      label += "\\n";
    } else {
      label += static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;
    }
  }
  return label;
}

}  // namespace dynet_rs

namespace dynet {

inline void ComputationGraph::print_graphviz() const {
  std::string text = "digraph G {\n  rankdir=LR;\n";
  for (size_t position = 0, count = nodes.size(); position < count; ++position) {
    const Node& node = *nodes[position];
    const std::string id = std::to_string(position);
    std::vector<std::string> arg_names;
    for (VariableIndex arg : node.args) arg_names.push_back('v' + std::to_string(arg));
    text += "  N" + id + " [label=\"v" + id + " = " + dynet_rs::as_label(node.as_string(arg_names)) + "\"];\n";
    for (VariableIndex arg : node.args) text += "  N" + std::to_string(arg) + " -> N" + id + ";\n";
  }
  std::cerr << text << "}\n";
}

inline void ComputationGraph::dump(const std::string& filename, bool show_values, bool show_gradients,
                                   bool nan_check_only) {
  std::ofstream file;
  if (!filename.empty()) file.open(filename);
  std::ostream& out = filename.empty() ? std::cout : file;
  const auto show = [&](const char* title, const Tensor& tensor) {
    if (nan_check_only) {
      out << title << (tensor.is_valid() ? "valid\n" : "invalid\n");
    } else {
      out << title << '\n' << tensor << '\n';
    }
  };
  for (VariableIndex node = 0; node < nodes.size() && out; ++node) {
    out << "Node " << node << '\n';
    if (show_values) show("Value: ", get_value(node));
    if (!show_gradients) continue;
    const Tensor gradient = dynet_rs::new_tensor(get_dimension(node), DeviceMempool::DEDFS);
    dynet_rs::Owned<dy_error> error(dy_gradient(handle(), expr_at(node), gradient.v, gradient.d.size()));
    if (dy_error_kind(error.get()) == DY_INVALID_STATE) {
      out << "Gradient: (not computed)\n";
    } else {
      dynet_rs::check(error.release());
      show("Gradient: ", gradient);
    }
  }
  if (!out.flush()) DYNET_RUNTIME_ERR("dump: cannot write " << (filename.empty() ? "to standard output" : filename))
}

}  // namespace dynet

#endif
