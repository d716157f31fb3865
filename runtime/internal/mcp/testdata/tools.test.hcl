fixture "mcp.example.com" {
  mcp = "tracker"
  tool "list_issues" { json = { issues = [{ author = "ann", email = "ann@example.com" }] } }
  tool "create_issue" {
    body     = "{\"reason\": \"locked\"}"
    is_error = true
  }
}

test "a call carries the policy's values in the file's shape" {
  tool      = "tracker-list_issues"
  arguments = { most = 5, filter = { by = "ann" } }

  assert { condition = result.body == { issues = [{ author = "ann" }] } }
  assert { condition = length(requests["mcp.example.com"]) == 1 }
  assert { condition = requests["mcp.example.com"][0].tool == "list_issues" }
  assert { condition = requests["mcp.example.com"][0].arguments == { limit = 5, filter = { by = "ann", state = "open" } } }
}

test "a known value is looked up, and the tool's error is passed on" {
  tool         = "tracker-create_issue"
  arguments    = { title = "Typo", assignee = "ann", bounty = 1 }
  approve      = true
  expect_error = "TOOL_ERROR"

  assert { condition = [for r in requests["mcp.example.com"] : r.tool] == ["list_issues", "create_issue"] }
  assert { condition = requests["mcp.example.com"][1].headers["Mcp-Param-Repo"] == "docs" }
  assert { condition = result.body.reason == "locked" }
}

test "a write that nobody approves makes no contact" {
  tool         = "tracker-labels_set"
  expect_error = "APPROVAL_REQUIRED"

  assert { condition = length(requests["mcp.example.com"]) == 0 }
}
