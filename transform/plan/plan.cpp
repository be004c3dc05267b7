#include "plan/plan.hpp"

#include "plan/counters.hpp"
#include "plan/nests.hpp"
#include "plan/records.hpp"
#include "plan/routes.hpp"
#include "plan/sinking.hpp"
#include "plan/steps.hpp"
#include "plan/windows.hpp"

namespace revenant::transform {

Plan makePlan(Twin& twin, const PlanOptions& options, Diagnostics& diagnostics) {
  Plan plan;
  Nests nests;
  if (!options.plainest && !twin.isTangent) nests.version(twin, diagnostics);
  plan.analyses = std::make_unique<LoopAnalyses>(*twin.function);
  if (!options.plainest) planCounters(twin, plan);
  planSteps(twin, plan, nests, options, diagnostics);
  if (twin.isTangent) return plan;

  nests.offerRereads(twin, plan);
  placeSteps(twin, plan, options.plainest);
  planRoutes(twin, plan, options.plainest);
  for (const auto& loads : nests.stencils()) planWindows(loads, plan);
  nests.keepRereads(planRecords(twin, plan, options.plainest));
  return plan;
}

}  // namespace revenant::transform
