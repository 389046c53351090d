package consensus

// CheckVoters says why these names cannot be Config.Voters.
func CheckVoters(names []string) error {
	_, err := checkNames(names)
	return err
}
