#include "base/text.h"
#include "cli/verbs.h"
#include "gate/search_shim.h"
#include "process/command.h"
#include "signing/client.h"

#define DISPATCH(name) \
    if (text_equal(argv[1], #name)) \
        return verb_##name(argv + 1);

int main(int argc, char **argv)
{
    if (argc < 1)
        fail("started without a name");
    run_if_executor(argc, argv);
    run_if_search_shim(argv);
    run_if_signing_client(argv);
    if (argc > 1 && argv[1][0] != '-') {
        NAMED_VERBS(DISPATCH)
    }
    return verb_run(argv);
}
