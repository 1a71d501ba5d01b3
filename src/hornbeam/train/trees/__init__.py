"""Single trees and forests."""
