"""A question goes through dispatch.py, then intake.py, queue.py, reply.py and live.py in answering/."""
