package source

// Headers returns the text that all kernels are made from.
func Headers() string {
	var text []byte
	entries, _ := headers.ReadDir(".") // They are embedded, so reading cannot fail.
	for _, entry := range entries {
		header, _ := headers.ReadFile(entry.Name())
		text = append(text, header...)
	}
	return string(text)
}
