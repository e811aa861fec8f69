/* What git's settings mean for us. A key that is in no list is not proved. */

#include "base/buffer.h"
#include "git/files.h"

#include <ctype.h>

/* Each list holds shapes, as git_key_shape() makes them. */

/* Whatever their value, and wherever they are set. */
static const char HARMLESS[] =
    "core.repositoryformatversion core.filemode core.logallrefupdates core.ignorecase "
    "core.precomposeunicode core.symlinks core.autocrlf core.eol core.safecrlf core.quotepath "
    "core.abbrev core.whitespace core.commentchar core.commentstring core.compression "
    "core.longpaths core.fscache "
    "core.preloadindex core.untrackedcache core.trustctime core.checkstat core.commitgraph "
    "core.multipackindex core.sparsecheckout core.sparsecheckoutcone core.excludesfile "
    "core.sharedrepository core.bigfilethreshold core.hidedotfiles "
    "user.* author.* committer.* color.* advice.* column.* i18n.* index.* pack.* feature.* "
    "rerere.* versionsort.* init.defaultbranch grep.linenumber grep.column grep.patterntype "
    "grep.extendedregexp grep.threads grep.fullname "
    "branch.?.merge branch.?.rebase branch.?.description branch.sort branch.autosetup* "
    "status.short status.branch status.showuntrackedfiles status.relativepaths status.renames "
    "status.showstash status.aheadbehind log.date log.decorate log.abbrevcommit log.follow "
    "log.mailmap log.showroot blame.date blame.coloring blame.showemail blame.mark* "
    "diff.algorithm diff.renames diff.renamelimit diff.context diff.interhunkcontext diff.noprefix "
    "diff.mnemonicprefix diff.colormoved* diff.indentheuristic diff.wserrorhighlight diff.relative "
    "diff.ignoresubmodules diff.?.xfuncname diff.?.wordregex diff.?.binary "
    "merge.conflictstyle merge.ff merge.log merge.renamelimit merge.autostash merge.?.name "
    "pull.rebase pull.ff push.default push.autosetupremote push.followtags "
    "rebase.autosquash rebase.autostash rebase.updaterefs checkout.defaultremote "
    "commit.gpgsign commit.verbose commit.cleanup tag.gpgsign tag.sort gpg.format "
    "fetch.prune fetch.parallel fetch.writecommitgraph fetch.fsckobjects transfer.fsckobjects "
    "gc.auto gc.autodetach maintenance.auto maintenance.strategy protocol.version "
    "http.postbuffer http.version http.lowspeed*";

/* What git and other tools record in a repository, though a command has no call to set it. */
static const char BOOKKEEPING[] =
    "extensions.objectformat extensions.worktreeconfig extensions.refstorage "
    "extensions.relativeworktrees core.bare remote.?.fetch remote.?.tagopt remote.?.prune "
    "remote.?.skipfetchall remote.?.followremotehead branch.?.deletemerged remote.?.gh-resolved "
    "remote.?.glab-resolved* submodule.active "
    "submodule.recurse submodule.?.active submodule.?.branch submodule.?.ignore "
    "submodule.?.shallow branch.?.vscode-* branch.?.github-pr-* branch.?.gh-merge-base "
    "branch.?.gk-* lfs.repositoryformatversion lfs.?.access lfs.?.locksverify http.extraheader "
    "http.?.extraheader credential.username credential.?.username credential.usehttppath "
    "safe.directory receive.denycurrentbranch gitflow.* git-town.* git-town-branch.* gitbutler.* "
    "github.* gitlab.* gui.* magit.* remotes.*";

static const char URLS[] = "remote.?.url remote.?.pushurl remote.pushdefault branch.?.remote "
                           "branch.?.pushremote submodule.?.url";

/* An alias can replace only a deprecated command, and the records prove none of those. */
static const char UNUSED_BY_FETCH[] =
    "alias.* core.editor sequence.editor commit.template merge.* mergetool.* difftool.* diff.tool "
    "diff.guitool push.* pull.* rebase.* sendemail.* remote.?.push branch.?.mergeoptions "
    "submodule.?.update";

/* Nor does a read use these. */
static const char FOR_CONNECTING[] =
    "core.sshcommand core.askpass core.gitproxy ssh.variant credential.* http.* url.* protocol.* "
    "fetch.* remote.?.url remote.?.pushurl remote.?.uploadpack remote.?.receivepack remote.?.proxy "
    "remote.?.vcs remote.?.mirror remote.pushdefault branch.?.remote branch.?.pushremote "
    "submodule.?.url";

/* With these, a read that misses an object fetches it. */
static const char PARTIAL_CLONE[] =
    "extensions.partialclone remote.?.promisor remote.?.partialclonefilter";

static const char PROGRAMS[] =
    "alias.* include.path includeif.* core.pager pager.* core.editor sequence.editor "
    "core.fsmonitor core.hookspath core.sshcommand core.askpass core.gitproxy credential.helper "
    "diff.external diff.tool diff.guitool merge.tool merge.guitool filter.?.clean filter.?.smudge "
    "filter.?.process remote.?.vcs submodule.?.update protocol.allow protocol.?.allow "
    "init.templatedir interactive.difffilter help.browser web.browser man.viewer instaweb.* "
    "sendemail.*smtpserver imap.tunnel pull.twohead pull.octopus hook.* lfs.?.clean lfs.?.smudge "
    "*.?.path *.?.driver *.textconv *.helper *.program *.uploadpack *.receivepack *command *cmd "
    "*hook";

const char *git_key_shape(const char *key)
{
    const char *first = strchr(key, '.'), *last = strrchr(key, '.');
    struct buffer shape = {0};
    for (const char *at = key; *at; at++) {
        buffer_add_char(&shape, (char)tolower((unsigned char)*at));
        if (at == first && first != last) {
            buffer_add_char(&shape, '?');
            at = last - 1;
        }
    }
    return buffer_text(&shape);
}

/* The key could name a program, but this value turns it off or names one that does nothing. */
static bool has_harmless_value(const char *shape, const char *value)
{
    if (text_among(shape, "core.pager pager.*"))
        return !*value || text_among(value, "cat false");
    if (text_among(shape, "core.editor sequence.editor"))
        return text_among(value, "true : cat");
    if (text_equal(shape, "core.fsmonitor"))
        return !*value || text_among(value, "false no off 0");
    if (text_equal(shape, "core.hookspath"))
        return text_equal(value, "/dev/null");
    if (text_equal(shape, "submodule.?.update"))
        return text_among(value, "checkout rebase merge none");
    if (text_equal(shape, "diff.submodule"))
        return text_among(value, "short log");
    /* %G? and its kin start gpg. */
    if (text_among(shape, "format.pretty pretty.*"))
        return !text_among(value, "*%G* *%+G* *%-G*") && !strstr(value, "% G");
    if (text_equal(shape, "log.showsignature"))
        return text_equal(value, "false");
    return !*value && text_among(shape, "credential.helper credential.?.helper");
}

/* `NAME::address` and an unknown `NAME://` both start git-remote-NAME. */
static bool url_needs_helper(const char *url)
{
    const char *colon = url + strcspn(url, ":/[@");
    if (text_starts(colon, "://"))
        return !text_among(url, "https://* http://* ssh://* git://* file://* git+ssh://*");
    return text_starts(colon, "::") || *url == '-';
}

/* As `git lfs install --local` writes them. */
static bool is_lfs_filter(const struct git_entry *entry)
{
    return text_starts(entry->key, "filter.lfs.") &&
           (text_equal(entry->key, "filter.lfs.required") ||
            text_equal(entry->value, "git-lfs clean -- %f") ||
            text_equal(entry->value, "git-lfs smudge -- %f") ||
            text_equal(entry->value, "git-lfs filter-process"));
}

bool git_entry_is_harmless(const struct git_entry *entry, enum git_use use)
{
    const char *shape = git_key_shape(entry->key);
    if (text_among(shape, URLS))
        return use == GIT_USE_READ || !url_needs_helper(entry->value);
    if (text_among(shape, HARMLESS) || text_among(shape, BOOKKEEPING) ||
        has_harmless_value(shape, entry->value) || is_lfs_filter(entry))
        return true;
    /* git quotes a line of this file when it is no commit, so only the customary name passes. */
    if (text_equal(shape, "blame.ignorerevsfile"))
        return text_equal(entry->value, ".git-blame-ignore-revs");
    if (text_among(shape, PARTIAL_CLONE))
        return use == GIT_USE_FETCH;
    return (use != GIT_USE_WRITE && text_among(shape, UNUSED_BY_FETCH)) ||
           (use == GIT_USE_READ && text_among(shape, FOR_CONNECTING));
}

enum git_setting git_setting_kind(const char *key, const char *value)
{
    const char *shape = git_key_shape(key);
    if (text_among(shape, HARMLESS) || (value && has_harmless_value(shape, value)))
        return GIT_SETTING_HARMLESS;
    if (text_among(shape, PROGRAMS) ||
        (value && text_among(shape, URLS) && url_needs_helper(value)))
        return GIT_SETTING_PROGRAM;
    /* Here the subsection is the URL that takes another's place. */
    bool rewrites_url = text_among(shape, "url.?.insteadof url.?.pushinsteadof");
    return rewrites_url && url_needs_helper(key + strlen("url.")) ? GIT_SETTING_PROGRAM
                                                                  : GIT_SETTING_UNKNOWN;
}
