// What the models of OpenMP share with the lowering of its regions.
#pragma once

namespace revenant::transform {

// The room that revenant_begin_team needs for the enclosing team's state.
inline constexpr unsigned kPlayedTeamIntegers = 3;

}  // namespace revenant::transform
