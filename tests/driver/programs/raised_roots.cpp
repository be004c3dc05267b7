// Prints the slope at 0 of a root that is squared again, with one of the two in a library.
#include <cmath>
#include <iostream>
#include <revenant/revenant.hpp>

extern "C" double root_of(double x);
extern "C" double square_of(double x);

int main(int count, char** /*arguments*/) {
  const auto f = [&](double x) {
    if (count == 1) return square_of(std::sqrt(x));
    const double root = root_of(x);
    return root * root;
  };
  try {
    std::cout << revenant::gradient(f, 0.0).gradient << '\n';
  } catch (const revenant::Error& error) {
    std::cout << error.what() << '\n';
  }
}
