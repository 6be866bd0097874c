/* vmcompute.dll and computenetwork.dll, which Wine lacks. One build serves under both names.
 *
 * It knows nothing of networks. Each call becomes one HTTP request to casement-lab-hns,
 * with the lines VERB, KIND and TARGET and then the caller's JSON as its body.
 * The answer is an HRESULT in hex on one line, and then the text to hand back. */

#include <winsock2.h>
#include <objbase.h>
#include <stdio.h>

#define MODEL_PORT 10999 /* on 127.0.0.1, as in package hns */
#define EXPORT __declspec(dllexport) HRESULT WINAPI

/* What kube-proxy takes to mean that the HNS service is not running. */
#define NOT_RUNNING HRESULT_FROM_WIN32(RPC_S_UNKNOWN_IF)

typedef const WCHAR *STRING;

/* Callers free each string that they are given with CoTaskMemFree. */
static WCHAR *widen(const char *text) {
	int size = MultiByteToWideChar(CP_UTF8, 0, text, -1, NULL, 0);
	WCHAR *wide = CoTaskMemAlloc(size * sizeof *wide);
	MultiByteToWideChar(CP_UTF8, 0, text, -1, wide, size);
	return wide;
}

static int narrow(STRING text, char *to, int room) {
	return WideCharToMultiByte(CP_UTF8, 0, text, wcslen(text), to, room, NULL, NULL);
}

/* Sends the parts as one request. Returns the whole response, or NULL. */
static char *exchange(STRING parts[4]) {
	int length = 0;
	for (int i = 0; i < 4; i++)
		length += narrow(parts[i], NULL, 0) + 1;
	int room = length + 4096;
	char *text = malloc(room);
	int used = sprintf(text, "POST /call HTTP/1.0\r\nContent-Length: %d\r\n\r\n", length);
	for (int i = 0; i < 4; i++) {
		used += narrow(parts[i], text + used, room - used);
		text[used++] = '\n';
	}

	WSADATA unused;
	WSAStartup(MAKEWORD(2, 2), &unused);
	struct sockaddr_in model = {AF_INET, htons(MODEL_PORT), {.S_un.S_un_b = {127, 0, 0, 1}}};
	SOCKET s = socket(AF_INET, SOCK_STREAM, 0);
	int got = -1;
	if (!connect(s, (void *)&model, sizeof model) && send(s, text, used, 0) == used) {
		for (used = 0; (got = recv(s, text + used, room - used - 1, 0)) > 0;) {
			used += got;
			if (used == room - 1)
				text = realloc(text, room *= 2);
		}
	}
	closesocket(s);
	WSACleanup();
	if (got < 0) {
		free(text);
		return NULL;
	}
	text[used] = 0;
	return text;
}

/* On success the answer goes to *output and on failure to *error, where given.
 * *error must be cleared first: hcsshim passes one variable to several calls,
 * and takes any text in it for a failure. */
static HRESULT call(STRING verb, STRING kind, STRING target, STRING json, WCHAR **output, WCHAR **error) {
	if (error)
		*error = NULL;
	char *response = exchange((STRING[]){verb, kind, target, json ? json : L""});
	char *body = response ? strstr(response, "\r\n\r\n") : NULL;
	HRESULT result = NOT_RUNNING;
	if (body) {
		result = strtoul(body + 4, &body, 16);
		WCHAR **to = FAILED(result) ? error : output;
		if (to)
			*to = widen(body + 1);
	}
	free(response);
	return result;
}

/* Version 1 of the API. Nothing of the Host Compute Service is here. */
EXPORT HNSCall(STRING method, STRING path, STRING json, WCHAR **response) {
	return call(method, L"v1", path, json, response, NULL);
}

/* Version 2. A handle is the object's ID as a string, which the model returns
 * from Open and Create. */
static HRESULT call_by_id(STRING verb, STRING kind, const GUID *id, WCHAR **handle, WCHAR **error) {
	WCHAR text[39];
	StringFromGUID2(id, text, 39);
	text[37] = 0; /* no braces */
	return call(verb, kind, text + 1, NULL, handle, error);
}

#define OBJECT(Kind) \
	EXPORT HcnEnumerate##Kind##s(STRING query, WCHAR **ids, WCHAR **error) { \
		return call(L"Enumerate", L"" #Kind, L"", query, ids, error); \
	} \
	EXPORT HcnOpen##Kind(const GUID *id, WCHAR **handle, WCHAR **error) { \
		return call_by_id(L"Open", L"" #Kind, id, handle, error); \
	} \
	EXPORT HcnQuery##Kind##Properties(STRING handle, STRING query, WCHAR **properties, WCHAR **error) { \
		return call(L"Query", L"" #Kind, handle, query, properties, error); \
	} \
	EXPORT HcnModify##Kind(STRING handle, STRING settings, WCHAR **error) { \
		return call(L"Modify", L"" #Kind, handle, settings, NULL, error); \
	} \
	EXPORT HcnDelete##Kind(const GUID *id, WCHAR **error) { \
		return call_by_id(L"Delete", L"" #Kind, id, NULL, error); \
	} \
	EXPORT HcnClose##Kind(WCHAR *handle) { \
		CoTaskMemFree(handle); \
		return S_OK; \
	}

/* hcsshim always passes a zero id, and leaves the choice to HNS. */
#define CREATE(Kind) \
	EXPORT HcnCreate##Kind(const GUID *id, STRING settings, WCHAR **handle, WCHAR **error) { \
		return call(L"Create", L"" #Kind, L"", settings, handle, error); \
	}

OBJECT(Network) CREATE(Network)
OBJECT(Namespace) CREATE(Namespace)
OBJECT(LoadBalancer) CREATE(LoadBalancer)
OBJECT(Endpoint)

EXPORT HcnCreateEndpoint(STRING network, const GUID *id, STRING settings, WCHAR **handle, WCHAR **error) {
	return call(L"Create", L"Endpoint", network, settings, handle, error);
}
