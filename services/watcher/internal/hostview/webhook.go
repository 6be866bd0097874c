package hostview

// WebhookAnswer is the last that one run of a webhook has had.
type WebhookAnswer struct {
	// ID is the run's, and empty before any answer.
	ID string
	// Passed and Refused are final. With neither, the webhook is called again.
	Passed, Refused bool
	// Message says what the answer was, or why there was none.
	Message string
}
