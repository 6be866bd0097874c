package sshd

import "strings"

// Behaviour is how a server is set up and what is wrong with it. The zero
// value is a healthy OpenSSH 9.5 with cmd.exe and one Administrator account.
type Behaviour struct {
	// PowerShell makes PowerShell 5.1 the default shell: a quoted binary is
	// only a string, and every failure exits 1.
	PowerShell bool
	// Old is OpenSSH 7.7: posix-rename deletes its target first, writes over
	// 100 KB fail, and paths end at 260 characters.
	Old bool
	// Accounts replaces the Administrator account.
	Accounts []Account

	// Preamble is what a shell profile prints at the start of every channel.
	Preamble string
	// StallStdin gives a binary 4 KB of its input and never the end of it.
	StallStdin bool
	// RefuseKeys ignores the authorized keys, as a loose ACL on their file does.
	RefuseKeys bool
	// ResetOnLogin closes the connection once a key is accepted, as happens
	// when sshd cannot get a domain account's token.
	ResetOnLogin bool

	// The rest count down, and cause their fault while above zero.

	// FailStats fails stat requests with something other than "no such file".
	FailStats int
	// CorruptUploads flips one bit in each file written.
	CorruptUploads int
	// CutCommands closes the connection once a command is accepted. The command runs on.
	CutCommands int
	// DropExitStatuses closes a command's channel with no exit status.
	DropExitStatuses int
	// CutRenames closes the connection between an Old posix-rename's delete and its rename.
	CutRenames int

	// CutAtStep closes the connection in place of the nth next command or
	// SFTP open, rename, remove or mkdir. It is zero again afterwards.
	CutAtStep int
}

// Account is a member of Administrators.
type Account struct {
	Name    string // Administrator, DOMAIN\user or user@domain
	Profile string // its profile folder
}

// Administrator is the account that a server has by default.
var Administrator = Account{Name: "Administrator", Profile: `C:\Users\Administrator`}

func (b Behaviour) account(user string) (Account, bool) {
	accounts := b.Accounts
	if len(accounts) == 0 {
		accounts = []Account{Administrator}
	}
	for _, account := range accounts {
		if strings.EqualFold(account.Name, strings.ReplaceAll(user, "/", `\`)) {
			return account, true
		}
	}
	return Account{}, false
}

// Change edits the server's behaviour. It takes effect at once.
func (s *Server) Change(edit func(*Behaviour)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit(&s.behaviour)
}

func (s *Server) current() Behaviour {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.behaviour
}

// countDown lowers one of the server's counters and returns what it was.
func (s *Server) countDown(counter *int) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := *counter
	*counter = max(0, before-1)
	return before
}
