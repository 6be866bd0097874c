/* powershell.exe. Wine's does nothing and succeeds. This one records its
 * arguments, $env:TOKEN and its script in C:\calls.txt, prints that variable,
 * and obeys the script's Start-Sleep and exit. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

static int number_after(const char *script, const char *words) {
	const char *found = strstr(script, words);
	return found ? atoi(found + strlen(words)) : 0;
}

int main(int count, char **args) {
	static char script[4096];
	const char *token = getenv("TOKEN") ? getenv("TOKEN") : "";
	FILE *file = fopen(args[count - 1], "rb"), *calls = fopen("C:\\calls.txt", "ab");
	if (!file || !calls)
		return 99;
	fread(script, 1, sizeof script - 1, file);
	fclose(file);
	for (int i = 1; i < count; i++)
		fprintf(calls, "%s ", args[i]);
	fprintf(calls, "TOKEN=%s %s", token, script);
	fclose(calls);

	fprintf(stderr, "token <%s>\n", token);
	fflush(stderr);
	Sleep(1000 * number_after(script, "Start-Sleep -Seconds "));
	return number_after(script, "exit ");
}
