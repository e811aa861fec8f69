#include "effects/model/context.h"

struct flow flow_of(const struct state *state)
{
    return (struct flow){.succeeded = states_of(state), .failed = states_of(state)};
}

struct states flow_states(const struct flow *flow)
{
    struct states all = flow->succeeded;
    states_merge(&all, &flow->failed);
    return all;
}

void flow_merge(struct flow *flow, const struct flow *more)
{
    bool is_first = !flow->succeeded.count && !flow->failed.count && !flow->output.foreign;
    flow->output = is_first ? more->output : value_join(&flow->output, &more->output);
    states_merge(&flow->succeeded, &more->succeeded);
    states_merge(&flow->failed, &more->failed);
}

struct context context_forked(const struct context *context, struct states *aborted)
{
    struct context forked = *context;
    forked.by = NULL;
    forked.loop = NULL;
    forked.aborted = aborted;
    forked.frame = context->frame ? NEW(struct call_frame) : NULL;
    return forked;
}

void stream_disturb(struct stream *stream)
{
    stream->content = (struct value){.foreign = stream->content.foreign};
    stream->was_read = true;
}

void note_possible_abort(const struct context *context)
{
    states_add(context->aborted, context->state);
}
