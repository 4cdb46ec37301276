// Steps two models in turn. Their layers have the same names.

#include <stan/models/second.h>
#include <stan/models/spiral.h>

#include <cstdio>

int main() {
  stan::Trainer spiral(stan::models::spiral(),
                       {.settings = {{"schedule", "constant"}}});
  stan::Trainer second(stan::models::second());
  spiral.feed(std::vector{0.5F, -0.5F}, std::vector{2});
  second.feed(std::vector{1.0F, 2.0F}, std::vector{3.0F, 4.0F});
  for (int i = 0; i < 200; ++i) {
    spiral.step();
    second.step();
  }
  std::vector<float> fit = second.predict(std::vector{1.0F, 2.0F});
  std::printf("%.1f; %.2f %.2f\n", spiral.step(), fit[0], fit[1]);
}
