#include <iostream>
#include <nlohmann/json.hpp>

int main() {
  auto document = nlohmann::json::parse(std::cin);
  document["n"] = document.size();
  std::cout << document.dump(2) << "\n";
}
