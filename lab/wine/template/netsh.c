/* netsh.exe. Wine's does nothing and succeeds. This one keeps firewall rules by
 * name where Windows does, and fails on anything else. No rule is enforced. */

#include <windows.h>
#include <stdio.h>

#define RULES "SYSTEM\\CurrentControlSet\\Services\\SharedAccess\\Parameters\\FirewallPolicy\\FirewallRules"

static const char *field(char **args, const char *prefix) {
	for (; *args; args++) {
		if (!strncmp(*args, prefix, strlen(prefix)))
			return *args + strlen(prefix);
	}
	return NULL;
}

int main(int count, char **args) {
	const char *name = field(args, "name="), *port = field(args, "localport="), *protocol = field(args, "protocol=");
	BOOL is_rule = count > 5 && !strcmp(args[1], "advfirewall") && !strcmp(args[2], "firewall") && !strcmp(args[4], "rule");

	if (is_rule && name && port && protocol && !strcmp(args[3], "add")) {
		char rule[1024];
		snprintf(rule, sizeof rule, "v2.31|Action=Allow|Active=TRUE|Dir=In|Protocol=%d|LPort=%s|Name=%s|", strcmp(protocol, "UDP") ? 6 : 17, port, name);
		return RegSetKeyValueA(HKEY_LOCAL_MACHINE, RULES, name, REG_SZ, rule, strlen(rule) + 1) != ERROR_SUCCESS;
	}
	if (is_rule && name && !strcmp(args[3], "delete"))
		return RegDeleteKeyValueA(HKEY_LOCAL_MACHINE, RULES, name) != ERROR_SUCCESS;

	puts("The lab's netsh only adds and deletes firewall rules.");
	return 1;
}
