from django_jobflow.testing import run_jobs
from example_project.onboarding.models import Account, Employee


def add_employee(client, **fields):
    page = client.post("/onboarding/", {"name": "New Hire", "email": "new@example.com", **fields})
    run_jobs()
    return page.url


def test_onboarding_opens_every_account_and_then_mails(client, mailoutbox):
    page = add_employee(client)
    assert Account.objects.count() == 5
    assert [mail.to for mail in mailoutbox] == [["new@example.com"]]
    assert "Resume" not in client.get(page).text


def test_a_failure_is_undone_and_can_be_resumed(client, mailoutbox):
    page = add_employee(client, fail_once="on")
    text = client.get(page).text
    assert "No office licence was free." in text
    assert text.count("<small>undone</small>") == 4
    assert not Account.objects.exists()
    assert not mailoutbox

    client.post(f"{page}resume/")
    run_jobs()
    assert Employee.objects.get().run.status == "succeeded"
    assert Account.objects.count() == 5
    assert len(mailoutbox) == 1
    assert "<small>undone</small>" not in client.get(page).text


def test_resuming_twice_is_explained(client):
    page = add_employee(client, fail_once="on")
    client.post(f"{page}resume/")
    assert "nothing to retry" in client.post(f"{page}resume/", follow=True).text


def test_only_the_owner_sees_or_resumes(client, django_user_model):
    page = add_employee(client, fail_once="on")
    client.force_login(django_user_model.objects.create_user("other"))
    assert client.get(page).status_code == 404
    assert client.post(f"{page}resume/").status_code == 404
    assert Employee.objects.get().run.status == "failed"


def test_a_bad_address_is_refused(client):
    response = client.post("/onboarding/", {"name": "New Hire", "email": "nowhere"})
    assert "Enter a valid email address." in response.text
    assert not Employee.objects.exists()
