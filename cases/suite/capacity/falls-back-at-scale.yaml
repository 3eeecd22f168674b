claim: When the preferred pool sells out half way from zero to 1,000 Nodes, all 5,000 pods still run.
level: extended
opt-in: true
# At this size the control plane sets the pace, not the subject's timers.
timers-at-least: {loop: 1s, provision: 2m, idle: 10m, backoff: 20m}
pools:
  preferred: {priority: 20, max: 1000}
  fallback: {priority: 10, zone: b, max: 1000}
given:
  - fault: {pool: preferred, create: out-of-capacity, beyond: 500}
  - deploy: {name: web, replicas: 5000, cpu: 350m} # five to a Node
steps:
  - eventually: {calls: {to: grow, pool: fallback, count: {at-least: 1}}}
    within: 1.5 * provision + notice + 2 * react
    catches: [never-backs-off]
  - eventually: {pods: {of: web, running: 5000}}
    within: 3 * provision + 2 * react
