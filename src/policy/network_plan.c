#include "policy/network_plan.h"

void plan_network(const struct policy *policy, const struct strings *added_hosts,
                  struct sandbox_plan *plan)
{
    const struct network_rules *rules = &policy->config.network;
    if (plan->profile != SANDBOX_WORKSPACE || (plan->has_network && !rules->deny.count))
        return;
    /* A deny line also holds for a run that was granted the network. */
    plan->network_rules = (struct network_rules){.deny = rules->deny};
    LIST_EACH (pattern, &rules->allow)
        LIST_ADD(&plan->network_rules.allow, *pattern);
    LIST_EACH (text, added_hosts) {
        struct host_pattern pattern;
        if (!parse_host_pattern(*text, &pattern))
            LIST_ADD(&plan->network_rules.allow, pattern);
    }
    plan->network_rules.allows_all = plan->has_network;
    plan->has_network = false;
    plan->proxies = read_proxy_settings(&policy->environment, &plan->variables);
}
