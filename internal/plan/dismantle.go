package plan

// Retain stops a cluster so that its data can be adopted. The primary stops last, so it has every acknowledged write.
// It also undoes a provision: it keeps a volume that has held a primary, and its Secrets, and removes all else.
func Retain() []Step {
	return []Step{
		{Kind: StopStandbys, Summary: "Stop the standbys"},
		{Kind: MarkPrimary, Summary: "Mark the primary's volume"},
		{Kind: StopMembers, Summary: "Stop the primary, then the repository host"},
		{Kind: RemoveServing, Summary: "Remove the election state, Services and configuration"},
		{Kind: DiscardUnused, Summary: "Remove volumes that never held data"},
		{Kind: RemoveRecord, Summary: "Remove the record"},
	}
}

// Purge destroys a cluster. Each thing goes before what it needs.
func Purge() []Step {
	return []Step{
		{Kind: KillMembers, Summary: "Stop all pods"},
		{Kind: RemoveServing, Summary: "Remove the election state, Services and configuration"},
		{Kind: PurgeBackups, Summary: "Delete the backups"},
		{Kind: PurgeVolumes, Summary: "Delete the volumes"},
		{Kind: PurgeSecrets, Summary: "Delete the Secrets"},
		{Kind: RemoveRecord, Summary: "Remove the record"},
	}
}
