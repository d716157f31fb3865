package acceptance_test

import (
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/harness"
)

var examplePolicy = filepath.Join(repository, "tools.hcl")

var _ = harness.DescribePolicy(examplePolicy)

var _ = Describe("the lights example", func() {
	var lab *harness.Lab
	var lights *harness.Host
	BeforeEach(func() {
		lab = harness.Start(examplePolicy)
		lights = lab.Host("lights.example.com").OpenAPI("lights")
	})

	It("lists the lights, with the token", func() {
		Expect(lab.Call("lights-get_all_lights", nil)).To(HaveField("Body", ContainSubstring("Desk lamp")))
		Expect(lights).To(harness.HaveReceived("GET /v1/Light",
			HaveField("Header", HaveKeyWithValue("Authorization", ConsistOf("Bearer test-secret-LIGHTS_TOKEN")))))
	})

	It("sends both renamed ids as id, and builds the body from its leaves", func() {
		Expect(lab.Call("lights-change_light_state", harness.Args{
			"lightId": "1", "sessionId": "evening", "isOn": true, "hexColor": "#FF0000", "brightness": 80,
			"fadeDurationInMilliseconds": 500,
			"scheduledTime":              "2030-01-02T18:00:00Z", "offTimer.scheduledTime": "2030-01-02T23:00:00Z",
		})).To(harness.HaveSucceeded())
		Expect(lights).To(harness.HaveReceived("POST /v1/Light/1",
			HaveField("Header", HaveKeyWithValue("Id", ConsistOf("evening"))),
			HaveField("Body", MatchJSON(
				`{"isOn": true, "hexColor": "#FF0000", "brightness": 80, "fadeDurationInMilliseconds": 500,
				"scheduledTime": "2030-01-02T18:00:00Z", "offTimer": {"scheduledTime": "2030-01-02T23:00:00Z"}}`))))
	})

	It("sends nothing for a brightness that the spec allows and the policy does not", func() {
		Expect(lab.Call("lights-change_light_state", harness.Args{"lightId": "1", "brightness": 81})).
			To(harness.FailWith("INVALID_ARGUMENTS"))
		Expect(lights).To(harness.BeUntouched())
	})
})
