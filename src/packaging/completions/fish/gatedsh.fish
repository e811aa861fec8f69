# fish completion for gatedsh(1)

# Whether the line is for one of the given verbs, and has no `--` yet. `run` stands for no verb.
function __gatedsh_verb_is
    set -l words (commandline -opc)
    contains -- -- $words; and return 1
    contains -- "$words[2]" check lint approve log undo ps stop trust doctor init import hook mcp
    or set words[2] run
    contains -- $words[2] $argv
end

function __gatedsh_complete -a verbs
    complete -c gatedsh -n "__gatedsh_verb_is $verbs" $argv[2..-1]
end

function __gatedsh_verb -a verb description
    complete -c gatedsh -n 'test (count (commandline -opc)) = 1' -f -a $verb -d $description
end

__gatedsh_verb check 'Explain the verdict on a command, and run nothing'
__gatedsh_verb lint 'Judge the commands in scripts, build files and CI files'
__gatedsh_verb approve 'Grant a pending request'
__gatedsh_verb log 'Show what ran and why'
__gatedsh_verb undo 'Restore the files that a command changed'
__gatedsh_verb ps 'List the background jobs of this workspace'
__gatedsh_verb stop 'End background jobs'
__gatedsh_verb trust "Let this workspace's .gatedsh.ini do more than tighten"
__gatedsh_verb doctor 'Test the sandbox and show the config in force'
__gatedsh_verb init 'Add gatedsh to a coding agent'
__gatedsh_verb import "Turn an agent's rules into gatedsh rules"
__gatedsh_verb hook "Answer an agent's hook"
__gatedsh_verb mcp 'Serve the Model Context Protocol on stdio'
complete -c gatedsh -n "__gatedsh_verb_is run; and string match -qr '^[./~]' -- (commandline -ct)" -F

set -l directories '(__fish_complete_directories (commandline -ct | string replace -r "^--[a-z]+=" ""))'

complete -c gatedsh -l help -d 'Show the usage'
__gatedsh_complete 'check approve log undo ps stop trust doctor init hook mcp' -f
__gatedsh_complete 'run check lint doctor init hook mcp' -l mode -x -d 'What runs with no prompt' \
    -a 'strict plan default accept-edits auto bypass'
__gatedsh_complete 'run check lint undo ps stop doctor init hook mcp' -l config -r -F -d "In place of the user's config file"
__gatedsh_complete 'run check lint undo ps stop trust doctor init import hook mcp' -l workspace -x -a $directories \
    -d 'In place of the enclosing git work tree'
__gatedsh_complete 'run check lint doctor mcp' -l cwd -x -a $directories -d 'Where the command starts'
__gatedsh_complete 'run mcp' -l timeout -x -d 'End the command after this many seconds'
__gatedsh_complete 'run mcp' -l max-output -x -d 'Keep only the head and tail of longer output'
__gatedsh_complete 'run check' -l no-sandbox -d 'A run outside the sandbox'
__gatedsh_complete run -l add-dir -x -a '(__fish_complete_directories)' -d 'Also read and write there'
__gatedsh_complete run -l hook -x -d 'The mode, in a command that the hook has rewritten'
__gatedsh_complete run -l trace -d 'Report every access that the sandbox blocks'
__gatedsh_complete 'check log' -l json -d 'Print JSON lines'

__gatedsh_complete run -l prompt -d 'Ask on the terminal when approval is needed'
__gatedsh_complete run -l version -d 'Print the version'
__gatedsh_complete run -s c -x -d 'The command to judge and run'
__gatedsh_complete run -s e -d 'Exit when a command fails'
__gatedsh_complete run -s u -d 'Treat an unset variable as an error'
__gatedsh_complete run -s x -d 'Trace commands'
__gatedsh_complete run -s v -d 'Print input lines'
__gatedsh_complete run -s C -d 'Do not overwrite files by redirection'
__gatedsh_complete run -s o -x -a 'pipefail errexit nounset xtrace verbose noclobber' -d 'Set a shell option'
__gatedsh_complete run -s l -s i -d 'Accepted, but no profile is read'

__gatedsh_complete lint -l input -x -a 'lines script jsonl dockerfile github gitlab compose makefile package-json' -d 'How to read the files'
__gatedsh_complete lint -l exclude -x -d 'Skip what this pattern matches in a directory'
__gatedsh_complete lint -l skip-unrelated -d 'Skip named files of other formats'
__gatedsh_complete lint -l all -d 'Also show commands that are merely unproved'
__gatedsh_complete lint -l format -x -a 'text jsonl sarif github' -d 'How to report'
__gatedsh_complete lint -l fail-on -x -a 'ask deny' -d 'The mildest verdict that fails'

__gatedsh_complete approve -l watch -d 'Stay open, and ask as requests come'
__gatedsh_complete approve -l list -d 'List pending requests'

__gatedsh_complete log -l suggest -d 'Name the rules that would have saved most prompts'
__gatedsh_complete log -l verdict -x -a 'allow ask deny' -d 'Only this verdict'
__gatedsh_complete log -l rule -x -d 'Only this guard or rule'
__gatedsh_complete log -l approved -d 'What a person, a hook or the classifier let through'
__gatedsh_complete log -l grep -x -d 'Commands that hold this text'
__gatedsh_complete log -l here -d 'In this workspace'
__gatedsh_complete log -l since -x -d 'No older than this age or date'
__gatedsh_complete log -s n -l last -x -d 'At most so many'

__gatedsh_complete undo -l list -d "Show this workspace's entries"
__gatedsh_complete undo -l diff -d 'Show what the command changed'
__gatedsh_complete undo -l force -d 'Also restore changed and protected paths'
__gatedsh_complete stop -l all -d 'End all background jobs of this workspace'
__gatedsh_complete stop -a '(gatedsh ps 2>/dev/null | string match -rg "^([0-9a-f]+) ")'

__gatedsh_complete trust -l yes -d 'Do not ask first'
__gatedsh_complete trust -l remove -d 'Stop trusting the file'
__gatedsh_complete trust -l list -d 'List trusted workspaces'

__gatedsh_complete 'init import; and not __fish_seen_subcommand_from claude codex gemini cursor copilot opencode qwen' \
    -f -a 'claude codex gemini cursor opencode qwen'
__gatedsh_complete 'init; and not __fish_seen_subcommand_from claude codex gemini cursor copilot opencode qwen' \
    -a copilot
__gatedsh_complete init -l user -d 'For all your projects'
__gatedsh_complete init -l project -d "In this project's shared settings"
__gatedsh_complete init -l local -d "In this project's private settings"
__gatedsh_complete init -l dry-run -d 'Show the change without making it'
__gatedsh_complete init -l remove -d 'Take the hook out again'

__gatedsh_complete hook -l deadline -x -d 'Block the command after this many seconds'
