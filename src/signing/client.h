#pragma once

/*
 * In the sandbox, git starts a link to gatedsh in place of gpg, ssh-keygen, ssh or a credential
 * helper. Returns unless this
 * process was started through such a link.
 */
void run_if_signing_client(char **argv);
