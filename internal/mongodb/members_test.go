package mongodb

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
)

func TestReconfigurationKeepsWhatItDoesNotKnow(t *testing.T) {
	const (
		rest = `"_id": "db", "protocolVersion": {"$numberLong": "1"},
			"settings": {"replicaSetId": {"$oid": "0123456789abcdef01234567"}, "getLastErrorModes": {}, "catchUpTimeoutMillis": {"$numberInt": "-1"}}`
		first  = `"_id": {"$numberInt": "0"}, "host": "db-1.shop.svc:27017", "priority": {"$numberDouble": "0.5"}, "tags": {"zone": "a"}`
		second = `"_id": {"$numberInt": "1"}, "host": "db-2.shop.svc:27017"`
		third  = `"_id": {"$numberInt": "2"}, "host": "db-3.shop.svc:27017", "hidden": false`
	)
	horizon := func(member string) string {
		return `, "horizons": {"clusterset": "` + member + `.shop.svc.clusterset.local:27017"}`
	}
	local, exported := `{`+first+`}, {`+third+`}`, `{`+first+horizon("db-1")+`}, {`+third+horizon("db-3")+`}`
	for name, c := range map[string]struct {
		members, add, want string
		export, changed    bool
	}{
		"no change":                    {members: local, want: local},
		"only the server marks as new": {members: `{` + first + `}, {` + third + `, "newlyAdded": true}`, want: local},
		"the lowest free id":           {members: local, add: "db-2", want: local + `, {` + second + `}`},
		"export":                       {members: local, export: true, changed: true, want: exported},
		"exported already":             {members: exported, export: true, want: exported},
		"an exported set grows":        {members: exported, add: "db-2", export: true, changed: true, want: exported + `, {` + second + horizon("db-2") + `}`},
		"export no longer":             {members: exported, changed: true, want: local},
	} {
		t.Run(name, func(t *testing.T) {
			var stored bson.Raw
			require.NoError(t, bson.UnmarshalExtJSON([]byte(`{`+rest+`, "version": 4, "term": 2, "members": [`+c.members+`]}`), false, &stored))
			var config setConfig
			require.NoError(t, bson.Unmarshal(stored, &config))
			if c.add != "" {
				require.False(t, config.has(c.add))
				config.add(db, c.add)
				require.True(t, config.has(c.add))
			}
			require.Equal(t, c.changed, config.export(db, c.export))
			sent, err := bson.Marshal(config.next())
			require.NoError(t, err)
			require.JSONEq(t, `{`+rest+`, "version": {"$numberLong": "5"}, "members": [`+c.want+`]}`, bson.Raw(sent).String())
		})
	}
}

func TestOnlyAMemberOfAnOlderSetOfSeveralIsAStray(t *testing.T) {
	one, three := []string{"a"}, []string{"a", "b", "c"}
	assert.True(t, hello{Voters: three, Version: 6}.stray(7))
	assert.False(t, hello{Voters: three, Version: 7}.stray(7))
	assert.False(t, hello{Voters: three, Version: 1}.stray(0), "no primary has been alone")
	assert.False(t, hello{Voters: one, Version: 6}.stray(7), "a failover has promoted it")
	assert.False(t, hello{}.stray(7), "it has no configuration yet")
}
